//! The writer handle, and the batches that it borrows by the Arrow C Data Interface.

use arrow_array::ffi::{FFI_ArrowArray, from_ffi_and_data_type};
use arrow_array::{Array, StructArray};
use arrow_schema::DataType;
use icekeel_error::{Error, Result};
use icekeel_model::{Field, arrow_fields};
use icekeel_write::Writer;
use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, JIntArray};
use jni::sys::{jint, jlong};

use crate::file::StagedFile;
use crate::guard::{guard, jvm_error};
use crate::handle::Handle;

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerOpen(
    env: EnvUnowned,
    class: JClass,
    plan: JByteArray,
) -> Handle<Writer> {
    guard(env, &class, |env| {
        let task = icekeel_plan::write_task(&env.convert_byte_array(&plan).map_err(jvm_error)?)?;
        Writer::new(task).map(Handle::new)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerWrite(
    env: EnvUnowned,
    class: JClass,
    mut writer: Handle<Writer>,
    batch: jlong,
    partitions: JIntArray,
) {
    guard(env, &class, |env| {
        // SAFETY: `NativeWriter` passes an array in the layout of the plan's columns, and keeps it until
        // this call returns. The writer keeps nothing of it.
        let batch = unsafe { borrow_batch(batch, writer.get().columns()) }?;
        let mut numbers = vec![0; batch.len()];
        partitions.get_region(env, 0, &mut numbers).map_err(jvm_error)?;
        writer.get().write(batch.columns(), &numbers.into_iter().map(i32::cast_unsigned).collect::<Vec<_>>())
    });
}

/// # Safety
/// `address` must be that of a struct `ArrowArray` of `columns` that outlives the result. Its release
/// callback must be null, which leaves the memory with its owner.
unsafe fn borrow_batch(address: jlong, columns: &[Field]) -> Result<StructArray> {
    // SAFETY: the caller's promise. With no release callback, dropping this copy does nothing.
    let data = unsafe {
        from_ffi_and_data_type(
            std::ptr::read(address as *const FFI_ArrowArray),
            DataType::Struct(arrow_fields(columns)),
        )
    };
    data.map(StructArray::from).map_err(Error::internal)
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerFinishPartition(
    env: EnvUnowned,
    class: JClass,
    mut writer: Handle<Writer>,
    partition: jint,
) {
    guard(env, &class, |_| writer.get().finish_partition(partition.cast_unsigned()));
}

/// Returns zero when no finished file is waiting.
#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerTakeFile(
    env: EnvUnowned,
    class: JClass,
    mut writer: Handle<Writer>,
) -> Handle<StagedFile> {
    guard(env, &class, |_| {
        Ok(writer.get().take_finished().map(StagedFile::new).map(Handle::new).unwrap_or_default())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerClose(
    env: EnvUnowned,
    class: JClass,
    writer: Handle<Writer>,
) {
    writer.close(env, &class);
}
