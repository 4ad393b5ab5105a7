//! How a child's fault names the launches that led to it.
//!
//! Each place in the code that launches is a *site*, numbered from 1. A record carries its *lineage*:
//! the sites of its own launch and of the seven before it, a byte each, with its own lowest.

use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_ir::{Formatter, Location};

use super::When;

pub(super) const SITE_BITS: u64 = 8;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Site {
    pub launcher: String,
    pub is_in_root: bool,
    pub location: Location,
    pub when: When,
    /// The name of the kernel that it launches.
    pub child: &'static str,
}

/// The sites found so far. Messages share them, as one may name a site that is found after it.
#[derive(Clone, Default)]
pub(super) struct Ancestry(Arc<Mutex<Vec<Site>>>);

impl Site {
    fn describe(&self) -> String {
        let verb = match self.when {
            When::Next => "launched by",
            When::After => "continuing",
        };
        format!("{verb} `{}` at {}", self.launcher, self.location)
    }
}

impl Ancestry {
    /// A site's number, unless there are too many.
    pub fn number(&self, site: Site) -> Option<u8> {
        let mut sites = self.0.lock();
        let position = sites.iter().position(|known| *known == site);
        let position = position.unwrap_or_else(|| {
            sites.push(site);
            sites.len() - 1
        });
        u8::try_from(position + 1).ok()
    }

    pub fn root_has_continuation(&self) -> bool {
        let sites = self.0.lock();
        (sites.iter()).any(|site| site.is_in_root && site.when == When::After)
    }

    /// Puts a lineage into words.
    pub fn formatter(&self) -> Formatter {
        let sites = Arc::clone(&self.0);
        Arc::new(move |lineage| describe(&sites.lock(), lineage[0]))
    }

    /// What can be said of any launch of the kernel `child`, with no lineage.
    pub fn possible(&self, child: &str) -> String {
        let sites = self.0.lock();
        let mut own = Vec::new();
        for site in sites.iter().filter(|site| site.child == child) {
            let text = site.describe();
            if !own.contains(&text) {
                own.push(text);
            }
        }
        format!(
            "{}, in a launch of `{}`",
            own.join(" or "),
            sites[0].launcher
        )
    }
}

/// A root that launches itself has each of its sites twice, and the two read as one.
fn describe(sites: &[Site], lineage: u64) -> String {
    let site = |number: u8| sites.get(usize::from(number.checked_sub(1)?));
    let latest_first: Vec<_> = lineage.to_le_bytes().into_iter().map_while(site).collect();
    let mut text = String::new();
    for run in latest_first.chunk_by(|a, b| a.describe() == b.describe()) {
        let _ = write!(text, "; {}", run[0].describe());
        if run.len() > 1 {
            let _ = write!(text, " ({} times)", run.len());
        }
    }
    if !latest_first.last().is_some_and(|site| site.is_in_root) {
        let _ = write!(text, "; and so on back to `{}`", sites[0].launcher);
    }
    text
}
