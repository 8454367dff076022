//! The writer handle, and the batches that it borrows by the Arrow C Data Interface.

use arrow_array::StructArray;
use arrow_array::ffi::{FFI_ArrowArray, from_ffi_and_data_type};
use arrow_schema::DataType;
use icekeel_error::{Error, Result};
use icekeel_model::{Field, arrow_fields};
use icekeel_write::{DataFile, Host, Writer};
use jni::objects::{JByteArray, JClass, JObject, JValue};
use jni::sys::{jint, jlong};
use jni::{Env, EnvUnowned, jni_sig, jni_str};

use crate::file::StagedFile;
use crate::guard::{guard, jvm_error};
use crate::handle::Handle;
use crate::library::TASK_INTERRUPT;

/// The `NativeWriter` whose call is in progress.
struct JavaHost<'a, 'local> {
    env: &'a mut Env<'local>,
    writer: &'a JObject<'a>,
}

impl Host for JavaHost<'_, '_> {
    fn partition_of(&mut self, row: usize) -> Result<u32> {
        let arguments = [JValue::Int(row as jint)];
        let partition =
            self.env.call_method(self.writer, jni_str!("partitionOf"), jni_sig!("(I)I"), &arguments);
        partition.and_then(|number| number.i()).map(i32::cast_unsigned).map_err(jvm_error)
    }

    fn accept(&mut self, file: DataFile) -> Result<()> {
        let arguments = [JValue::Long(Handle::new(StagedFile::new(file)).into_long())];
        self.env
            .call_method(self.writer, jni_str!("accept"), jni_sig!("(J)V"), &arguments)
            .map(drop)
            .map_err(jvm_error)
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerOpen(
    env: EnvUnowned,
    class: JClass,
    plan: JByteArray,
) -> Handle<Writer> {
    guard(env, &class, |env| {
        let task = icekeel_plan::write_task(&env.convert_byte_array(&plan).map_err(jvm_error)?)?;
        Writer::new(task, TASK_INTERRUPT).map(Handle::new)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerWriteBatch(
    env: EnvUnowned,
    class: JClass,
    mut writer: Handle<Writer>,
    batch: jlong,
    host: JObject,
) {
    guard(env, &class, |env| {
        // SAFETY: `NativeWriter` passes an array in the layout of the plan's columns, and keeps it until
        // this call returns. The writer keeps nothing of it.
        let batch = unsafe { borrow_batch(batch, writer.get().columns()) }?;
        writer.get().write(batch.columns(), &mut JavaHost { env, writer: &host })
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerWriteRows(
    env: EnvUnowned,
    class: JClass,
    mut writer: Handle<Writer>,
    rows: JByteArray,
    size: jint,
    host: JObject,
) {
    guard(env, &class, |env| {
        let mut bytes = vec![0; size as usize];
        rows.get_region(env, 0, &mut bytes).map_err(jvm_error)?;
        let bytes = bytes.into_iter().map(i8::cast_unsigned).collect();
        writer.get().write_spark_rows(bytes, &mut JavaHost { env, writer: &host })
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
extern "system" fn Java_io_icekeel_bridge_Native_writerFinish(
    env: EnvUnowned,
    class: JClass,
    mut writer: Handle<Writer>,
    host: JObject,
) {
    guard(env, &class, |env| writer.get().finish(&mut JavaHost { env, writer: &host }));
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_writerClose(
    env: EnvUnowned,
    class: JClass,
    writer: Handle<Writer>,
) {
    writer.close(env, &class);
}
