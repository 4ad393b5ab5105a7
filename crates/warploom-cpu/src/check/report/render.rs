//! Lays findings out as rustc does its errors.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use rustc_hash::FxHashMap;
use warploom_ir::Location;

use super::{Findings, Folded, source};

/// The rest are only counted.
const MOST_SHOWN: usize = 10;

/// The text of each file, if it was found.
type Sources = FxHashMap<&'static str, Option<String>>;

impl Findings {
    pub fn render(&self, kernel: &str) -> String {
        let (count, mut sources) = (self.worth_showing().count(), Sources::default());
        let mut text = match count {
            1 => format!("the checker found a problem in kernel `{kernel}`"),
            ..=MOST_SHOWN => format!("the checker found {count} problems in kernel `{kernel}`"),
            _ => format!(
                "the checker found {count} problems in kernel `{kernel}`; here are the first {MOST_SHOWN}"
            ),
        };
        for folded in self.worth_showing().take(MOST_SHOWN) {
            for (Location { file, .. }, _) in &folded.finding.labels {
                sources.entry(file).or_insert_with(|| source::read(file));
            }
            text += "\n\n";
            text += &Renderer::plain().render(&[group(folded, &sources)]);
        }
        text
    }
}

fn group<'a>(
    Folded {
        finding, repeats, ..
    }: &'a Folded,
    sources: &'a Sources,
) -> Group<'a> {
    let (mut snippets, mut unseen) = (
        Vec::<(&str, &str, Vec<_>)>::new(),
        Vec::<Element<'_>>::new(),
    );
    for (position, label @ (location, words)) in finding.labels.iter().enumerate() {
        if finding.labels[..position].contains(label) {
            continue;
        }
        let text = sources[location.file].as_deref();
        let Some((text, span)) = text.and_then(|text| Some((text, source::span(text, *location)?)))
        else {
            let origin = Origin::path(location.file).line(location.line as usize);
            unseen.push(origin.char_column(location.column as usize).into());
            unseen.push(Level::NOTE.message(words).into());
            continue;
        };
        let kind = match position {
            0 => AnnotationKind::Primary,
            _ => AnnotationKind::Context,
        };
        let annotation = kind.span(span).label(words);
        match snippets
            .iter_mut()
            .find(|(file, ..)| *file == location.file)
        {
            Some((.., annotations)) => annotations.push(annotation),
            None => snippets.push((location.file, text, vec![annotation])),
        }
    }
    let snippet =
        |(file, text, annotations)| Snippet::source(text).path(file).annotations(annotations);
    let repeats = match repeats {
        0 => None,
        1 => Some("this happens once more".to_owned()),
        _ => Some(format!("this happens {repeats} more times")),
    };
    let notes = finding.note.iter().cloned().chain(repeats);
    Group::with_title(Level::ERROR.primary_title(&finding.title))
        .elements(snippets.into_iter().map(snippet))
        .elements(unseen)
        .elements(notes.map(|note| Level::NOTE.message(note)))
        .elements(finding.help.iter().map(|help| Level::HELP.message(help)))
}
