//! The scan handle, and the batches that it exports by the Arrow C Data Interface.

use std::sync::Arc;

use arrow_array::Array;
use arrow_array::ffi::FFI_ArrowArray;
use icekeel_compute::Pipeline;
use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass, JLongArray, JObject};
use jni::sys::jlong;

use crate::bridge::JavaFiles;
use crate::guard::{guard, jvm_error};
use crate::handle::Handle;
use crate::library::TASK_INTERRUPT;

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_scanOpen(
    env: EnvUnowned,
    class: JClass,
    plan: JByteArray,
    bridge: JObject,
) -> Handle<Pipeline> {
    guard(env, &class, |env| {
        let files = Arc::new(JavaFiles::new(env, &bridge)?);
        let (task, computation) =
            icekeel_plan::scan_task(&env.convert_byte_array(&plan).map_err(jvm_error)?, files)?;
        Ok(Handle::new(Pipeline::new(task, computation, TASK_INTERRUPT)?))
    })
}

/// Returns the address of an `ArrowArray`, or zero at the end. `state` takes the batch's step and split, and
/// the scan's counters, in the order in which `NativeScan` reads them.
#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_scanNext(
    env: EnvUnowned,
    class: JClass,
    mut scan: Handle<Pipeline>,
    state: JLongArray,
) -> Handle<FFI_ArrowArray> {
    guard(env, &class, |env| {
        let batch = scan.get().next_output()?;
        let (step, split) = batch.as_ref().map_or((0, 0), |batch| (batch.step as u64, batch.split as u64));
        let progress = scan.get().progress();
        let values = [
            step,
            split,
            progress.bytes_direct,
            progress.bytes_bridged,
            progress.rows_deleted,
            progress.row_groups_read,
            progress.row_groups_pruned,
            progress.rows_skipped,
            scan.get().rows_scanned,
        ]
        .map(|value| value as jlong);
        state.set_region(env, 0, &values).map_err(jvm_error)?;
        Ok(batch.map(|batch| Handle::new(FFI_ArrowArray::new(&batch.rows.into_data()))).unwrap_or_default())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_bridge_Native_scanClose(
    env: EnvUnowned,
    class: JClass,
    scan: Handle<Pipeline>,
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
