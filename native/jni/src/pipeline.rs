//! The handle of a pipeline.

use std::sync::Arc;

use icekeel_error::Result;
use icekeel_memory::Reservation;
use icekeel_pipeline::Pipeline;
use icekeel_wire::{pipeline_plan, refusal_message, step_message, task_slot};
use icekeel_write::{DataFile, Host};
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JValue};
use jni::sys::{jint, jlong};
use jni::{Env, EnvUnowned, jni_sig, jni_str};

use crate::batch::{columns_of, export};
use crate::bridge::JavaFiles;
use crate::file::stage;
use crate::guard::{guard, jvm_error};
use crate::handle::Handles;
use crate::library::TASK_INTERRUPT;

static PIPELINES: Handles<OpenPipeline> = Handles::new();

enum OpenPipeline {
    Running {
        _plan: Reservation,
        pipeline: Box<Pipeline>,
    },
    /// There was no room for the plan. It takes nothing, and each step is this message.
    Refused(Vec<u8>),
}

fn with_pipeline(handle: jlong, call: impl FnOnce(&mut Pipeline) -> Result<()>) -> Result<()> {
    PIPELINES.with(handle, |open| match open {
        OpenPipeline::Running { pipeline, .. } => call(pipeline),
        OpenPipeline::Refused(_) => Ok(()),
    })
}

/// The `NativeWriter` whose call is in progress. It is null for a pipeline that writes no files.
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
        let arguments = [JValue::Long(stage(file))];
        self.env
            .call_method(self.writer, jni_str!("accept"), jni_sig!("(J)V"), &arguments)
            .map(drop)
            .map_err(jvm_error)
    }
}

fn first_bytes(env: &mut Env, array: &JByteArray, size: jint) -> Result<Vec<u8>> {
    let mut bytes = vec![0; size as usize];
    array.get_region(env, 0, &mut bytes).map_err(jvm_error)?;
    Ok(bytes.into_iter().map(i8::cast_unsigned).collect())
}

/// `bridge` is null for a pipeline that reads no files.
#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_jni_Native_pipelineOpen(
    env: EnvUnowned,
    class: JClass,
    budget: JByteArray,
    plan: JByteArray,
    bridge: JObject,
) -> jlong {
    guard(env, &class, |env| {
        let budget = env.convert_byte_array(&budget).map_err(jvm_error)?;
        let (slot, plan_bytes) = task_slot(&budget, plan.len(env).map_err(jvm_error)?)?;
        let reservation = match slot.memory.reserve(plan_bytes) {
            Ok(reservation) => reservation,
            Err(refusal) => {
                return Ok(PIPELINES.open(OpenPipeline::Refused(refusal_message(&refusal, &slot.memory))));
            }
        };
        let files = (!bridge.is_null()).then(|| JavaFiles::new(env, &bridge)).transpose()?;
        let plan = env.convert_byte_array(&plan).map_err(jvm_error)?;
        let plan = pipeline_plan(&plan, files.map(|files| Arc::new(files) as _))?;
        Ok(PIPELINES.open(OpenPipeline::Running {
            _plan: reservation,
            pipeline: Box::new(Pipeline::new(plan, TASK_INTERRUPT, slot)?),
        }))
    })
}

/// Returns a `Step` message.
#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_jni_Native_pipelineAdvance<'local>(
    env: EnvUnowned<'local>,
    class: JClass,
    pipeline: jlong,
    writer: JObject,
) -> JByteArray<'local> {
    guard(env, &class, |env| {
        let message = PIPELINES.with(pipeline, |open| match open {
            OpenPipeline::Running { pipeline, .. } => {
                let step = pipeline.advance(&mut JavaHost { env, writer: &writer })?;
                Ok(step_message(step, pipeline, export))
            }
            OpenPipeline::Refused(message) => Ok(message.clone()),
        })?;
        env.byte_array_from_slice(&message).map_err(jvm_error)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_jni_Native_pipelineAnswer(
    env: EnvUnowned,
    class: JClass,
    pipeline: jlong,
    stage: jint,
    rows: JByteArray,
    size: jint,
) {
    guard(env, &class, |env| {
        with_pipeline(pipeline, |pipeline| pipeline.answer(stage as usize, first_bytes(env, &rows, size)?))
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_jni_Native_pipelineOfferRows(
    env: EnvUnowned,
    class: JClass,
    pipeline: jlong,
    rows: JByteArray,
    size: jint,
) {
    guard(env, &class, |env| {
        with_pipeline(pipeline, |pipeline| {
            pipeline.offer_rows(size as usize, || first_bytes(env, &rows, size))
        })
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_jni_Native_pipelineOfferBatch(
    env: EnvUnowned,
    class: JClass,
    pipeline: jlong,
    batch: jlong,
    columns: JIntArray,
) {
    guard(env, &class, |env| {
        let mut wanted = vec![0; columns.len(env).map_err(jvm_error)?];
        columns.get_region(env, 0, &mut wanted).map_err(jvm_error)?;
        let batch = columns_of(batch, &Vec::from_iter(wanted.into_iter().map(|column| column as usize)))?;
        with_pipeline(pipeline, |pipeline| pipeline.input()?.offer(batch))
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_jni_Native_pipelineEndInput(
    env: EnvUnowned,
    class: JClass,
    pipeline: jlong,
) {
    guard(env, &class, |_| with_pipeline(pipeline, |pipeline| pipeline.input().map(|input| input.end())));
}

#[unsafe(no_mangle)]
extern "system" fn Java_io_icekeel_jni_Native_pipelineClose(env: EnvUnowned, class: JClass, pipeline: jlong) {
    guard(env, &class, |_| PIPELINES.close(pipeline));
}
