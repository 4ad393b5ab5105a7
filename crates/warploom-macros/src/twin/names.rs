//! Resolves variables and loop labels to numbers.

use syn::ext::IdentExt;
use syn::{Ident, Lifetime};

/// What a `break` or `continue` can name.
struct Target {
    label: Option<Ident>,
    is_loop: bool,
    carries_value: bool,
}

#[derive(Default)]
pub struct Names {
    /// Every variable of the function, by number.
    variables: Vec<Ident>,
    /// The numbers of those in scope, innermost last.
    visible: Vec<usize>,
    /// The enclosing loops and labelled blocks, innermost last.
    targets: Vec<Target>,
}

/// The variables that were in scope at some point.
#[must_use]
pub struct Mark(usize);

impl Names {
    pub fn variables(&self) -> Vec<String> {
        let text = |name: &Ident| name.unraw().to_string();
        self.variables.iter().map(text).collect()
    }

    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    pub fn declare(&mut self, name: &Ident) -> usize {
        self.visible.push(self.variables.len());
        self.variables.push(name.clone());
        self.variables.len() - 1
    }

    pub fn mark(&self) -> Mark {
        Mark(self.visible.len())
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.visible.truncate(mark.0);
    }

    pub fn variable(&self, name: &Ident) -> Option<usize> {
        let visible = self.visible.iter().rev();
        innermost(visible.map(|&id| (id, &self.variables[id])), name)
    }

    pub fn enter_target(&mut self, label: Option<&Lifetime>, is_loop: bool) {
        self.targets.push(Target {
            label: label.map(|label| label.ident.clone()),
            is_loop,
            carries_value: false,
        });
    }

    /// Returns whether some `break` gave the target a value.
    pub fn leave_target(&mut self) -> bool {
        let target = self.targets.pop();
        target.is_some_and(|target| target.carries_value)
    }

    /// How many targets lie outside the one that a jump names.
    pub fn target(&mut self, label: Option<&Lifetime>, with_value: bool) -> Option<usize> {
        let targets = self.targets.iter().enumerate().rev();
        let depth = match label {
            Some(label) => innermost(
                targets.filter_map(|(depth, target)| Some((depth, target.label.as_ref()?))),
                &label.ident,
            ),
            None => self.targets.iter().rposition(|target| target.is_loop),
        }?;
        self.targets[depth].carries_value |= with_value;
        Some(depth)
    }
}

/// The first candidate that `name` means. In code from `macro_rules!`, equal spellings from two
/// expansions are two names, so one from the same expansion wins.
fn innermost<'a>(
    candidates: impl Iterator<Item = (usize, &'a Ident)>,
    name: &Ident,
) -> Option<usize> {
    // Stable Rust shows a span's expansion only in its debug text, as in `#4 bytes(10..11)`.
    let expansion = |name: &Ident| {
        let text = format!("{:?}", name.span());
        text.split(' ').next().map(str::to_owned)
    };
    let spelt_alike = candidates.filter(|(_, candidate)| candidate.unraw() == name.unraw());
    let best = spelt_alike.min_by_key(|(_, candidate)| expansion(candidate) != expansion(name));
    best.map(|(id, _)| id)
}
