//! Runs a command line in a folder of its own, and reads the report.

use std::fs::{self, File};
use std::io::BufReader;
use std::process::Output;

use serde_json::Value;
use tempfile::TempDir;

use crate::launcher::{INTERPRETER, JIT, SIMULATED, Target, assert_refused, example};

pub struct Run {
    pub folder: TempDir,
    output: Output,
}

/// Runs an example from a line such as `NAME=value example --flag`, with no other size or mode.
pub fn run(line: &str) -> Run {
    run_beside(&[], line)
}

/// The same, in a folder that has files with these names and contents.
pub fn run_beside(files: &[(&str, &[u8])], line: &str) -> Run {
    let words: Vec<_> = line.split_whitespace().collect();
    let settings: Vec<_> = words
        .iter()
        .map_while(|word| word.split_once('='))
        .collect();
    let (name, arguments) = words[settings.len()..].split_first().unwrap();
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    let output = example(name)
        .current_dir(folder.path())
        .env_remove("WARPLOOM_MODE")
        .env_remove("WARPLOOM_MEMORY_LIMIT")
        .env_remove("WARPLOOM_GREEN_CONTEXT_SIZE")
        .envs(settings)
        .args(arguments)
        .output()
        .unwrap();
    Run { folder, output }
}

/// Each kind of place that needs no GPU.
pub fn places_on_the_cpu() -> impl Iterator<Item = Target> {
    let others = ["cpu/split2:0", "sim:0"].map(|place| Target { place, ..JIT });
    [JIT, INTERPRETER, SIMULATED].into_iter().chain(others)
}

/// For each of the targets that is here, `command` there in both modes.
pub fn in_both_modes(targets: impl IntoIterator<Item = Target>, command: &str) -> Vec<String> {
    let lines = |target: Target| {
        let place = target.place.replace(' ', "");
        ["stream", "graph"].map(|mode| format!("WARPLOOM_MODE={mode} {command} --place {place}"))
    };
    targets
        .into_iter()
        .filter(Target::is_here)
        .flat_map(lines)
        .collect()
}

impl Run {
    /// What follows `key` on its line, in the report of a run that passed.
    #[track_caller]
    pub fn line(&self, key: &str) -> &str {
        let output = &self.output;
        assert!(output.status.success(), "{output:?}");
        let mut lines = str::from_utf8(&output.stdout).unwrap().lines();
        let rest = lines.find_map(|line| line.strip_prefix(key));
        rest.unwrap_or_else(|| panic!("no `{key}` in {output:?}"))
            .trim()
    }

    #[track_caller]
    pub fn word(&self, key: &str) -> &str {
        self.line(key).split(' ').next().unwrap()
    }

    #[track_caller]
    pub fn number(&self, key: &str) -> f64 {
        self.word(key).parse().unwrap()
    }

    /// All that a run which passed has printed, as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        let output = &self.output;
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The levels of the picture that the report names, row by row.
    #[track_caller]
    pub fn picture(&self, width: usize, height: usize) -> Vec<u8> {
        let file = File::open(self.folder.path().join(self.word("picture"))).unwrap();
        let mut image = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
        assert_eq!(image.info().size(), (width as u32, height as u32));
        let mut levels = vec![0; width * height];
        image.next_frame(&mut levels).unwrap();
        levels
    }

    pub fn complaint(&self) -> &str {
        str::from_utf8(&self.output.stderr).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert_refused(&self.output, cause);
    }

    /// Expects the exit code of a bad command line, and a message that contains `cause`.
    #[track_caller]
    pub fn assert_misused(&self, cause: &str) {
        let output = &self.output;
        let is_named = self.complaint().contains(cause);
        assert!(is_named && output.status.code() == Some(2), "{output:?}");
    }
}
