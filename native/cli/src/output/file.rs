//! The file that `--output` names. It changes only once the whole result is there.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Outcome;

pub struct OutputFile {
    content: BufWriter<File>,
    /// With the name that it will take. A pipe or a device is written as it is.
    staged: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    pub fn create(path: &Path) -> Outcome<Self> {
        Self::open(path).map_err(|error| format!("{} cannot be written: {error}", path.display()).into())
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            return Ok(Self { content: BufWriter::new(File::create(path)?), staged: None });
        }
        let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".icekeel-")
            .permissions(existing.map_or(Permissions::from_mode(0o666), |found| found.permissions()))
            .tempfile_in(target.parent().unwrap_or(&target))?
            .into_parts();
        Ok(Self { content: BufWriter::new(file), staged: Some((temporary, target)) })
    }

    pub fn temporary(&self) -> Option<PathBuf> {
        self.staged.as_ref().map(|(temporary, _)| temporary.to_path_buf())
    }

    pub fn finish(mut self) -> Outcome {
        self.content.flush()?;
        Ok(self.staged.map_or(Ok(()), |(temporary, target)| temporary.persist(target))?)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.content.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.content.flush()
    }
}
