//! `sql`.

use std::io::{self, Read, Write};
use std::time::Duration;

use icekeel_hadoop_tables::Warehouse;
use icekeel_table::{Layout, Session};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::Outcome;
use crate::arguments::{Format, Style};
use crate::leftovers::Leftovers;
use crate::output::{OutputFile, Printer, parquet};

/// A query shows its progress once it has been quiet for this long.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
/// More than a query may have, so that the session is the one to say so.
const MAX_INPUT_BYTES: u64 = 64 << 20;

pub async fn run(
    warehouse: Warehouse,
    query: Option<&str>,
    style: &Style,
    out: &mut (impl Write + Send),
) -> Outcome {
    let text = match query.filter(|text| *text != "-") {
        Some(text) => text.to_owned(),
        None => io::read_to_string(io::stdin().take(MAX_INPUT_BYTES))
            .map_err(|error| format!("standard input is no query in UTF-8: {error}"))?,
    };
    let spinner = ProgressStyle::with_template("{spinner} {human_pos} rows read in {elapsed}")?;
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden()).with_style(spinner);
    let running = Running { session: Session::new(warehouse)?, bar };
    let mut file = style.output.as_deref().map(OutputFile::create).transpose()?;
    let _leftovers =
        Leftovers::watch(running.session.clone(), file.as_ref().and_then(OutputFile::temporary))?;
    let outcome = match &mut file {
        Some(file) => running.write(&text, style, file).await,
        None => running.write(&text, style, out).await,
    };
    running.bar.finish_and_clear();
    outcome.and_then(|()| file.map_or(Ok(()), OutputFile::finish))
}

struct Running {
    session: Session,
    bar: ProgressBar,
}

impl Running {
    async fn write(&self, text: &str, style: &Style, out: &mut (impl Write + Send)) -> Outcome {
        let query = self.waiting(self.session.sql(text)).await?;
        if let Format::Parquet = style.format {
            let mut rows = self.waiting(query.run(Layout::Plain)).await?;
            let mut writer = parquet::writer(out, query.schema(Layout::Plain))?;
            while let Some(batch) = self.waiting(rows.next()).await? {
                writer.write(&batch)?;
            }
            return Ok(writer.close().map(drop)?);
        }
        let mut rows = self.waiting(query.run(Layout::Any)).await?;
        let mut printer = Printer::new(out, style, query.schema(Layout::Any));
        while let Some(batch) = self.waiting(rows.next()).await? {
            self.bar.suspend(|| printer.print(&batch))?;
        }
        self.bar.finish_and_clear();
        printer.finish()
    }

    /// The bar draws nothing unless standard error is a terminal.
    async fn waiting<T>(&self, work: impl Future<Output = T>) -> T {
        let (mut work, mut pause) = (std::pin::pin!(work), PATIENCE);
        loop {
            if let Ok(value) = tokio::time::timeout(pause, &mut work).await {
                return value;
            }
            if std::mem::replace(&mut pause, TICK) == PATIENCE {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            self.bar.set_position(self.session.rows_read());
            self.bar.tick();
        }
    }
}
