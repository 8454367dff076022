//! Keeps the allocators from reserving most of what `ulimit -v` allows.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, getrlimit};

/// By default glibc reserves 64 MiB for each thread, and mimalloc a GiB at a time.
const SPARING: [(&str, &str); 2] = [("MALLOC_ARENA_MAX", "1"), ("MIMALLOC_ARENA_RESERVE", "64MiB")];

/// Both read their settings before `main`, so the program replaces itself. It goes on as it is if that fails.
pub fn restart_if_limited() {
    let unset: Vec<_> = SPARING.into_iter().filter(|(name, _)| env::var_os(name).is_none()).collect();
    if getrlimit(Resource::As).current.is_some()
        && !unset.is_empty()
        && let Ok(program) = env::current_exe()
    {
        let _ = Command::new(program).args(env::args_os().skip(1)).envs(unset).exec();
    }
}
