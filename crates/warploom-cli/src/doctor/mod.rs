//! `warploom doctor`.
//!
//! This process loads no driver and opens no place. Each check is a [`Probe`] in a child process, so
//! one that crashes or hangs costs one line of the report, and a bad setting can be kept from the
//! checks that follow.

mod finding;
mod libraries;
mod loaded;
mod places;
mod probe;
mod settings;
mod trial;

use anyhow::{Result, ensure};
use warploom::Place;

use crate::output::{Output, counted};
use finding::{Finding, Verdict};
use libraries::Library;
use probe::Probe;
pub use probe::{PROBE_COMMAND, answer};
use settings::Setting;

/// Prints each finding as it is made, and fails at the end if any is a failure.
pub fn report(out: &mut Output) -> Result<()> {
    let mut report = Report {
        out,
        failed: Vec::new(),
    };
    report
        .out
        .line(concat!("warploom ", env!("CARGO_PKG_VERSION")))?;
    let sound = report.settings()?;
    let gpus = report.libraries(&sound)?;
    report.places(gpus, &sound)?;

    let failed = report.failed;
    ensure!(
        failed.is_empty(),
        "{} failed: {}",
        counted(failed.len(), "check"),
        failed.join(", ")
    );
    out.line("\nNothing failed.")
}

struct Report<'a> {
    out: &'a mut Output,
    /// The subjects of the failures so far.
    failed: Vec<String>,
}

impl Report<'_> {
    /// Returns those that the other checks go by.
    fn settings(&mut self) -> Result<Vec<Setting>> {
        let (given, unknown) = (Setting::given(), settings::unknown());
        if !given.is_empty() || !unknown.is_empty() {
            self.out.line("\nSettings")?;
        }
        let mut sound = Vec::new();
        for setting in given {
            let finding = Probe::Setting(setting).run(&[setting]);
            if finding.verdict == Verdict::Ok && !setting.asks_for_output() {
                sound.push(setting);
            }
            self.add(setting.name(), &finding)?;
        }
        for name in unknown {
            self.add(
                &name,
                &Finding::new(Verdict::Unused, "is not one of Warploom's settings"),
            )?;
        }
        Ok(sound)
    }

    /// Returns the places that the libraries show.
    fn libraries(&mut self, settings: &[Setting]) -> Result<Vec<String>> {
        self.out.line("\nLibraries")?;
        let mut places = Vec::new();
        for library in Library::of_this_system() {
            let finding = Probe::Library(library).run(settings);
            self.add(library.name(), &finding)?;
            places.extend(finding.places);
        }
        Ok(places)
    }

    fn places(&mut self, gpus: Vec<String>, settings: &[Setting]) -> Result<()> {
        self.out.line("\nPlaces")?;
        let always = [Place::cpu(), Place::cpu_interp(), Place::check()];
        for place in always.iter().map(Place::to_string).chain(gpus) {
            self.add(&place, &Probe::Place(place.clone()).run(settings))?;
        }
        self.add("default", &Probe::DefaultPlace.run(settings))
    }

    fn add(&mut self, subject: &str, finding: &Finding) -> Result<()> {
        if finding.verdict == Verdict::Failed {
            self.failed.push(subject.to_owned());
        }
        self.out.line(finding.render(subject))
    }
}

/// An error with its causes, less those that a message already spells out.
fn reason(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| {
        match text.contains(&cause) {
            true => text,
            false => format!("{text}: {cause}"),
        }
    })
}
