//! The handle of a finished file on its way to storage.

use std::sync::Arc;

use icekeel_error::Error;
use icekeel_storage::Upload;
use icekeel_write::DataFile;
use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass};
use jni::sys::jlong;

use crate::guard::{guard, jvm_error};
use crate::handle::Handle;
use crate::library::TASK_INTERRUPT;

pub struct StagedFile {
    file: DataFile,
    upload: Option<Upload>,
}

impl StagedFile {
    pub fn new(file: DataFile) -> Self {
        Self { file, upload: None }
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_fileSummary<'local>(
    env: EnvUnowned<'local>,
    class: JClass,
    mut staged: Handle<StagedFile>,
) -> JByteArray<'local> {
    guard(env, &class, |env| {
        env.byte_array_from_slice(&icekeel_plan::file_summary(&staged.get().file)).map_err(jvm_error)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_fileSend(
    env: EnvUnowned,
    class: JClass,
    mut staged: Handle<StagedFile>,
    plan: JByteArray,
) {
    guard(env, &class, |env| {
        let (location, attributes) =
            icekeel_plan::send_target(&env.convert_byte_array(&plan).map_err(jvm_error)?)?;
        let staged = staged.get();
        staged.upload = Some(Upload::start(Arc::clone(&staged.file.content), location, attributes));
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_fileAwait(
    env: EnvUnowned,
    class: JClass,
    mut staged: Handle<StagedFile>,
) {
    guard(env, &class, |_| {
        staged
            .get()
            .upload
            .take()
            .ok_or_else(|| Error::internal("the file is not being sent"))?
            .wait(TASK_INTERRUPT)
    });
}

/// Returns some of the bytes from `offset` on, and none at the end.
#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_fileRead<'local>(
    env: EnvUnowned<'local>,
    class: JClass,
    mut staged: Handle<StagedFile>,
    offset: jlong,
) -> JByteArray<'local> {
    guard(env, &class, |env| {
        env.byte_array_from_slice(&staged.get().file.content.read(offset as u64)?).map_err(jvm_error)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_fileClose(
    env: EnvUnowned,
    class: JClass,
    staged: Handle<StagedFile>,
) {
    staged.close(env, &class);
}
