//! Resolves variables and loop labels to numbers.

use proc_macro2::Span;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Ident, Lifetime, Path};

use super::Node;

/// What `self` is called in the copy, which is a closure and cannot declare one.
pub fn self_in_copy() -> Ident {
    Ident::new("__self", Span::call_site())
}

struct Variable {
    name: Ident,
    /// Whether it may be assigned after it is declared.
    is_mutable: bool,
}

/// What a `break` or `continue` can name.
pub struct Target {
    label: Option<Ident>,
    is_loop: bool,
}

#[derive(Default)]
pub struct Names {
    /// Every variable of the function and its closures, by number.
    variables: Vec<Variable>,
    /// The numbers of those in scope, innermost last.
    visible: Vec<usize>,
    /// The number of each variable that an expression has named, in order.
    uses: Vec<usize>,
    /// The enclosing loops and labelled blocks, innermost last.
    targets: Vec<Target>,
}

/// The variables that were in scope at some point.
#[derive(Clone, Copy)]
#[must_use]
pub struct Mark(usize);

/// The variables that had been declared and used at some point.
#[derive(Clone, Copy)]
pub struct Watch {
    variables: usize,
    uses: usize,
}

impl Names {
    pub fn variables(&self) -> Vec<Node> {
        let node = |Variable { name, is_mutable }: &Variable| {
            let name = if *name == self_in_copy() {
                "self".to_owned()
            } else {
                name.unraw().to_string()
            };
            quote!(Variable { name: #name, is_mutable: #is_mutable })
        };
        self.variables.iter().map(node).collect()
    }

    pub fn declare(&mut self, name: &Ident, is_mutable: bool) -> usize {
        let name = name.clone();
        self.visible.push(self.variables.len());
        self.variables.push(Variable { name, is_mutable });
        self.variables.len() - 1
    }

    pub fn mark(&self) -> Mark {
        Mark(self.visible.len())
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.visible.truncate(mark.0);
    }

    /// The variable that a path names, if it names one.
    pub fn variable(&self, path: &Path) -> Option<usize> {
        let name = path.get_ident()?;
        let name = if name == "self" {
            &self_in_copy()
        } else {
            name
        };
        let visible = self.visible.iter().rev();
        innermost(visible.map(|&id| (id, &self.variables[id].name)), name)
    }

    /// Like [`Self::variable`], and notes the use.
    pub fn use_variable(&mut self, path: &Path) -> Option<usize> {
        self.variable(path).inspect(|&id| self.uses.push(id))
    }

    pub fn watch(&self) -> Watch {
        let (variables, uses) = (self.variables.len(), self.uses.len());
        Watch { variables, uses }
    }

    /// The variables from before `watch` that have been used since.
    pub fn used_since(&self, watch: Watch) -> Vec<usize> {
        let uses = &self.uses[watch.uses..];
        (0..watch.variables)
            .filter(|id| uses.contains(id))
            .collect()
    }

    pub fn enter_target(&mut self, label: Option<&Lifetime>, is_loop: bool) {
        let label = label.map(|label| label.ident.clone());
        self.targets.push(Target { label, is_loop });
    }

    pub fn leave_target(&mut self) {
        self.targets.pop();
    }

    /// No jump leaves a closure.
    pub fn hide_targets(&mut self) -> Vec<Target> {
        std::mem::take(&mut self.targets)
    }

    pub fn restore_targets(&mut self, targets: Vec<Target>) {
        self.targets = targets;
    }

    /// How many targets lie outside the one that a jump names.
    pub fn target(&self, label: Option<&Lifetime>) -> Option<usize> {
        let targets = self.targets.iter().enumerate().rev();
        match label {
            Some(label) => innermost(
                targets.filter_map(|(depth, target)| Some((depth, target.label.as_ref()?))),
                &label.ident,
            ),
            None => self.targets.iter().rposition(|target| target.is_loop),
        }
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
