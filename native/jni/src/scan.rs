//! The scan handle, and the batches that it exports by the Arrow C Data Interface.

use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::{Array, StructArray};
use icekeel_compute::Pipeline;
use icekeel_error::Error;
use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, JLongArray, JObject};
use jni::sys::{jint, jlong};

use crate::bridge::JavaFiles;
use crate::guard::{guard, jvm_error};
use crate::handle::Handle;
use crate::library::TASK_INTERRUPT;

struct Reading {
    pipeline: Pipeline,
    /// The last one, for `scanRows`.
    batch: Option<StructArray>,
    run: Vec<u8>,
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_scanOpen(
    env: EnvUnowned,
    class: JClass,
    plan: JByteArray,
    bridge: JObject,
) -> Handle<Reading> {
    guard(env, &class, |env| {
        let files = Arc::new(JavaFiles::new(env, &bridge)?);
        let (task, computation) =
            icekeel_plan::scan_task(&env.convert_byte_array(&plan).map_err(jvm_error)?, files)?;
        let pipeline = Pipeline::new(task, computation, TASK_INTERRUPT)?;
        Ok(Handle::new(Reading { pipeline, batch: None, run: Vec::new() }))
    })
}

/// Returns the address of an `ArrowArray`, or zero at the end. `state` takes the batch's step and split, and
/// the scan's counters, in the order in which `NativeScan` reads them.
#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_scanNext(
    env: EnvUnowned,
    class: JClass,
    mut scan: Handle<Reading>,
    state: JLongArray,
) -> Handle<FFI_ArrowArray> {
    guard(env, &class, |env| {
        let Reading { pipeline, batch: last, .. } = scan.get();
        *last = None;
        let batch = pipeline.next_output()?;
        let (step, split) = batch.as_ref().map_or((0, 0), |batch| (batch.step as u64, batch.split as u64));
        let progress = pipeline.progress();
        let values = [
            step,
            split,
            progress.bytes_direct,
            progress.bytes_bridged,
            progress.rows_deleted,
            progress.row_groups_read,
            progress.row_groups_pruned,
            progress.rows_skipped,
            pipeline.rows_scanned,
            progress.pages_skipped,
            progress.storage_nanos,
        ]
        .map(|value| value as jlong);
        state.set_region(env, 0, &values).map_err(jvm_error)?;
        *last = batch.map(|batch| batch.rows);
        Ok(last.as_ref().map(|rows| Handle::new(FFI_ArrowArray::new(&rows.to_data()))).unwrap_or_default())
    })
}

/// Returns a run of the last batch's rows from `first` on: in `buffer`, or in a new array if that is too small.
#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_scanRows<'local>(
    env: EnvUnowned<'local>,
    class: JClass,
    mut scan: Handle<Reading>,
    first: jint,
    buffer: JByteArray<'local>,
) -> JByteArray<'local> {
    guard(env, &class, |env| {
        let Reading { batch, run, .. } = scan.get();
        icekeel_rows::write_run(
            batch.as_ref().ok_or_else(|| Error::internal("there is no batch"))?,
            first as usize,
            run,
        )?;
        if run.len() > buffer.len(env).map_err(jvm_error)? {
            return env.byte_array_from_slice(&std::mem::take(run)).map_err(jvm_error);
        }
        // SAFETY: `u8` and `i8` have one layout, and the slice is `run`'s own.
        let signed = unsafe { std::slice::from_raw_parts(run.as_ptr().cast(), run.len()) };
        buffer.set_region(env, 0, signed).map(|()| buffer).map_err(jvm_error)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_scanClose(
    env: EnvUnowned,
    class: JClass,
    scan: Handle<Reading>,
) {
    scan.close(env, &class);
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_batchRelease(
    env: EnvUnowned,
    class: JClass,
    batch: Handle<FFI_ArrowArray>,
) {
    batch.close(env, &class);
}
