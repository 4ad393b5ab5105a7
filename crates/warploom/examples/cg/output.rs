//! What the user sees: progress, the report, and the solution's file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use warploom::Context;

use crate::converge::{Solution, TOLERANCE, norm};

/// A bar that fills as the residual gains digits. It draws only if stderr is a terminal.
pub fn progress_bar(ctx: &Context) -> impl FnMut(u32, f64) + use<> {
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {msg}");
    let bar = ProgressBar::new(100)
        .with_style(style.expect("the template is valid").progress_chars("=> "))
        .with_prefix(format!("{} ({})", ctx.place(), ctx.engine()))
        .with_finish(ProgressFinish::AndClear);
    move |iterations, residual| {
        if !bar.is_hidden() {
            let percent = 100.0 * residual.log(TOLERANCE);
            bar.set_position(bar.position().max(percent as u64));
            bar.set_message(format!("iteration {iterations}, residual {residual:.1e}"));
        }
    }
}

/// A finished solve, and where it ran.
pub struct Report<'a> {
    pub ctx: &'a Context,
    pub solution: &'a Solution,
    pub seconds: f64,
}

impl Report<'_> {
    pub fn write_text(&self, mut output: impl Write) -> io::Result<()> {
        let Solution {
            x,
            iterations,
            residual,
            true_residual,
        } = self.solution;
        writeln!(output, "place       {}", self.ctx.place())?;
        writeln!(output, "engine      {}", self.ctx.engine())?;
        writeln!(output, "rows        {}", x.len())?;
        writeln!(output, "iterations  {iterations}")?;
        writeln!(
            output,
            "residual    {residual:.2e} (true {true_residual:.2e})"
        )?;
        writeln!(output, "norm of x   {:.9e}", norm(x))?;
        writeln!(output, "sum of x    {:.9e}", x.iter().sum::<f64>())?;
        writeln!(output, "seconds     {:.3}", self.seconds)
    }

    pub fn write_json(&self, mut output: impl Write) -> io::Result<()> {
        let Solution {
            x,
            iterations,
            residual,
            ..
        } = self.solution;
        let object = serde_json::json!({
            "place": self.ctx.place().to_string(),
            "engine": self.ctx.engine().to_string(),
            "rows": x.len(),
            "iterations": iterations,
            "residual": residual,
            "x_norm2": norm(x),
            "x_sum": x.iter().sum::<f64>(),
            "seconds": self.seconds,
        });
        writeln!(output, "{object}")
    }
}

/// A path that is known to be writable, and is left as it was until there is a solution.
pub struct SolutionFile<'a> {
    path: &'a Path,
    /// Kept open because the reader of a named pipe would take a close for the end.
    _existing: Option<File>,
}

impl<'a> SolutionFile<'a> {
    pub fn reserve(path: &'a Path) -> Result<Self> {
        let existing = if path.exists() {
            File::options().write(true).open(path).map(Some)
        } else {
            File::create_new(path)
                .and_then(|_| fs::remove_file(path))
                .map(|()| None)
        };
        Ok(Self {
            path,
            _existing: existing.with_context(|| cannot_write(path))?,
        })
    }

    pub fn write(self, x: &[f64]) -> Result<()> {
        File::create(self.path)
            .and_then(|file| warploom_mtx::write_vector(file, x))
            .with_context(|| cannot_write(self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
