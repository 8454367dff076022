//! The `icekeel` command.

mod address_space;
mod arguments;
mod doctor;
mod inspect;
mod leftovers;
mod output;
mod query;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;
use icekeel_error::{ErrorKind, catch_panic};
use icekeel_hadoop_conf::{FileSystems, Settings};
use icekeel_hadoop_tables::Warehouse;

use crate::arguments::{Arguments, Command};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LICENSES: &str = include_str!("../../../licenses/cli.txt");

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    address_space::restart_if_limited();
    let arguments = Arguments::parse();
    // Each panic comes back as an error, which is printed once.
    std::panic::set_hook(Box::new(|_| {}));
    match start(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "icekeel: {}", output::printable(&error.to_string()));
            ExitCode::FAILURE
        }
    }
}

fn start(arguments: Arguments) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = catch_panic(ErrorKind::Internal, || Ok(runtime.block_on(run(arguments))));
    // A call may still be waiting for storage.
    runtime.shutdown_background();
    outcome?
}

async fn run(arguments: Arguments) -> Outcome {
    let out = &mut BufWriter::new(io::stdout());
    let open = || Warehouse::new(FileSystems::new(Settings::new(arguments.properties())?, None)?);
    let outcome = match &arguments.command {
        Command::Sql { style, query } => query::run(open()?, query.as_deref(), style, out).await,
        Command::Ls { namespace } => inspect::list(&open()?, namespace.as_deref(), out).await,
        Command::Describe { table } => inspect::describe(&open()?, table, out).await,
        Command::Doctor { table } => doctor::run(arguments.properties(), table.as_deref(), out).await,
        Command::Licenses => Ok(out.write_all(LICENSES.as_bytes())?),
    };
    let flushed = out.flush();
    outcome.and(flushed.map_err(Into::into))
}
