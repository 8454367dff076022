//! The threads that plan and run queries. DataFusion works by recursion, so they have large stacks.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use icekeel_error::{Error, ErrorKind, catch_panic};
use icekeel_hadoop_tables::CatalogResult;
use icekeel_storage::PerProcess;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use super::memory::Budget;
use super::{explain, external};

const PLANNER_STACK_BYTES: usize = 256 << 20;
const WORKER_STACK_BYTES: usize = 16 << 20;

static RUNTIME: PerProcess<std::io::Result<Runtime>> = PerProcess::new(|| {
    Builder::new_multi_thread()
        .worker_threads(Budget::by_default().threads)
        // A merge would start one for each spilled run, and their stacks would fill a limited address space.
        .max_blocking_threads(2 * Budget::by_default().threads)
        .thread_name("icekeel-sql")
        .thread_stack_size(WORKER_STACK_BYTES)
        .enable_all()
        .build()
});

/// Dropping the future ends `work`. The tasks that it spawns run on the workers.
pub async fn on_large_stack<T: Send + 'static>(
    work: impl AsyncFnOnce() -> datafusion::error::Result<T> + Send + 'static,
) -> CatalogResult<T> {
    let runtime = RUNTIME
        .as_ref()
        .map_err(|error| Error::new(ErrorKind::Memory, format!("no thread starts: {error}")))?;
    let (mut sender, receiver) = oneshot::channel();
    let run = move || {
        runtime.block_on(async {
            let outcome = tokio::select! {
                outcome = AssertUnwindSafe(work()).catch_unwind() => outcome,
                () = sender.closed() => return,
            };
            let _ = sender.send(match outcome {
                Ok(finished) => finished.map_err(explain),
                Err(panic) => Err(Error::from_panic(ErrorKind::Internal, &*panic).into()),
            });
        });
    };
    std::thread::Builder::new()
        .name("icekeel-plan".into())
        .stack_size(PLANNER_STACK_BYTES)
        .spawn(run)
        .map_err(Error::from)?;
    receiver.await.map_err(Error::internal)?
}

/// For work that blocks for as long as its query runs, and so must not take one of the runtime's few threads.
pub async fn on_own_thread(
    work: impl FnOnce() -> datafusion::error::Result<()> + Send + 'static,
) -> datafusion::error::Result<()> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new()
        .name("icekeel-scan".into())
        .stack_size(WORKER_STACK_BYTES)
        .spawn(move || sender.send(catch_panic(ErrorKind::Internal, || Ok(work()))).is_ok())?;
    receiver.await.map_err(Error::internal).flatten().map_err(external)?
}
