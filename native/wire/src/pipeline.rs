//! Operator trees, and the steps that a pipeline reports.

use std::sync::Arc;

use icekeel_error::{Error, ErrorKind, Result};
use icekeel_memory::{Budget, EXECUTOR, Refusals, Slot, TaskMemory};
use icekeel_pipeline::{Batch, Delegation, Operator, Pipeline, SparkInput, Step, Work};
use icekeel_scan::Leftover;
use icekeel_storage::ForeignFiles;
use prost::Message;

use crate::checks::{decode, each, positive, required};
use crate::join::{divide, hold, join};
use crate::proto;
use crate::proto::step::Kind;
use crate::scan::scan_task;
use crate::schema::field;
use crate::stages::{aggregation, distribution, expression, ordering};
use crate::storage::scratch;
use crate::write::write_task;

/// A damaged file can claim any size.
const MOST_ADVISED_BYTES: usize = 1 << 50;

/// A decoded plan over its message. One that lists the deletes of an ORC or Avro file can be large.
const PLAN_FACTOR: usize = 12;
/// The bits of a filter are in the message, in the decoded plan and in their function.
const BULK_FACTOR: usize = 3;

/// Also returns what a plan of `plan_bytes` takes.
pub fn task_slot(message: &[u8], plan_bytes: usize) -> Result<(Arc<Slot>, usize)> {
    let proto::TaskBudget { attempt, cap, slots, refuses_one_in, refusal_seed, bulk_bytes } =
        decode(message)?;
    let refusals = (refuses_one_in > 0).then_some(Refusals { one_in: refuses_one_in, seed: refusal_seed });
    let budget = Budget { cap: cap as usize, slots: positive(slots, "slot")?, refusals };
    let slot = attempt.map_or_else(|| EXECUTOR.shared_slot(budget), |attempt| EXECUTOR.slot(attempt, budget));
    let bulk_bytes = plan_bytes.min(bulk_bytes as usize);
    Ok((slot, PLAN_FACTOR * (plan_bytes - bulk_bytes) + BULK_FACTOR * bulk_bytes))
}

/// Returns the sink. `bridge` serves a scan's files that the direct route does not.
pub fn pipeline_plan(plan: &[u8], bridge: Option<Arc<dyn ForeignFiles>>) -> Result<Operator> {
    operator(decode(plan)?, &bridge)
}

fn operator(message: proto::Operator, bridge: &Option<Arc<dyn ForeignFiles>>) -> Result<Operator> {
    use proto::operator::Work as Message;
    let places = |columns: Vec<u32>| columns.into_iter().map(|column| column as usize).collect();
    let work = match required(message.work, "work for an operator")? {
        Message::Scan(plan) => Work::Scan(scan_task(plan, bridge.clone())?),
        Message::FromSpark(input) => {
            Work::FromSpark(SparkInput::new(each(input.columns, field)?, input.shape_field_ids))
        }
        Message::Filter(proto::Filter { conjuncts, columns }) => {
            Work::Filter { conjuncts: each(conjuncts, expression)?, columns: places(columns) }
        }
        Message::Project(proto::Projection { computed, outputs }) => {
            let outputs = outputs.into_iter().map(|output| places(output.columns)).collect();
            Work::Project { computed: each(computed, expression)?, outputs }
        }
        Message::Sort(message) => Work::Sort(ordering(message)?),
        Message::ToFrames(message) => Work::ToFrames(distribution(message)?),
        Message::FromFrames(message) => Work::FromFrames(each(message.columns, field)?),
        Message::Aggregate(message) => Work::Aggregate(aggregation(message)?),
        Message::Merge(message) => Work::Merge(
            aggregation(required(message.aggregation, "aggregation to merge by")?)?,
            scratch(message.scratch)?,
        ),
        Message::Delegate(proto::Delegation { operands, results, spares_repeats }) => {
            Work::Delegate(Delegation {
                operands: places(operands),
                results: each(results, field)?,
                spares_repeats,
            })
        }
        Message::Admit(_) => Work::Admit,
        Message::Hold(message) => hold(message)?,
        Message::Join(message) => join(message)?,
        Message::Divide(message) => divide(message)?,
        Message::ToSpark(_) => Work::ToSpark,
        Message::Write(plan) => Work::Write(write_task(plan, bridge.clone())?),
    };
    let input = message.input.map(|input| operator(*input, bridge).map(Box::new));
    Ok(Operator { work, input: input.transpose()? })
}

fn leftover(cause: &Error, memory: &TaskMemory) -> proto::Leftover {
    proto::Leftover {
        lacked_memory: cause.kind() == ErrorKind::Memory,
        cause: cause.to_string(),
        sufficient_cap: memory.sufficient_cap().min(MOST_ADVISED_BYTES) as u64,
        ..Default::default()
    }
}

/// The one step of a pipeline whose plan had no room.
pub fn refusal_message(refusal: &Error, memory: &TaskMemory) -> Vec<u8> {
    let leftover = Some(proto::Leftover { is_whole_task: true, ..leftover(refusal, memory) });
    proto::Step { kind: Kind::LeftToJava.into(), leftover, ..Default::default() }.encode_to_vec()
}

/// `export` gives a batch to the JVM, and returns its handle and the address of its `ArrowArray`.
pub fn step_message(step: Step, pipeline: &Pipeline, export: impl FnOnce(Batch) -> (i64, i64)) -> Vec<u8> {
    let mut message = proto::Step::default();
    let give = |batch: Batch| {
        let split = batch.origin.as_ref().map(|origin| origin.split as u32);
        let (handle, array) = export(batch);
        Some(proto::BatchHandle { handle, array, split })
    };
    let kind = match step {
        Step::Output(batch) => {
            message.batch = give(batch);
            Kind::Output
        }
        Step::InDoubt(stage, batch) => {
            (message.stage, message.batch) = (stage as u32, give(batch));
            Kind::InDoubt
        }
        Step::LeftToJava(Leftover { split, position, cause }) => {
            message.leftover = Some(proto::Leftover {
                split: split as u32,
                position,
                ..leftover(&cause, pipeline.memory())
            });
            Kind::LeftToJava
        }
        Step::Refused(cause) => {
            message.leftover = Some(leftover(&cause, pipeline.memory()));
            Kind::LeftToJava
        }
        Step::SumOverflowed => Kind::SumOverflowed,
        Step::NeedsInput => Kind::NeedsInput,
        Step::Ended => Kind::Ended,
    };
    message.set_kind(kind);
    message.metrics = pipeline.metrics().map(|(name, value)| (name.to_owned(), value)).collect();
    message.encode_to_vec()
}
