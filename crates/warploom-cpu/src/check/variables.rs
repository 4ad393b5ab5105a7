//! A launch's arrays, in the source's terms.

use std::fmt::Write;
use std::ops::Range;

use warploom_hal::Rows;
use warploom_ir::{Indexing, Input, Kernel, Memory, Operand, Variable};

/// An array, in one launch.
#[derive(Clone, Copy)]
pub(super) struct Named<'a> {
    pub kernel: &'a Kernel,
    pub params: &'a [u64],
    pub memory: Memory,
}

impl<'a> Named<'a> {
    /// None for the runtime's own.
    pub fn variable(self) -> Option<&'a Variable> {
        self.kernel.remarks.variables.get(&self.memory)
    }

    pub fn name(self) -> &'a str {
        let given = self.variable().and_then(|variable| variable.name);
        given.unwrap_or(match self.memory {
            Memory::Buffer(buffer) => &self.kernel.buffers[buffer].name,
            _ => "shared",
        })
    }

    /// The expression for the element that has this byte, as in `tile[2][3]`.
    pub fn element(self, byte: usize) -> String {
        let (name, size) = (self.name(), self.kernel.element_of(self.memory).size());
        let variable = self.variable();
        let start = variable.and_then(|variable| variable.window_start);
        let mut position = byte / size + start.map_or(0, |start| self.value(start));
        let inner_sizes = variable.map_or(&[][..], |variable| &variable.inner_sizes);
        let mut text = match variable.map(|variable| &variable.indexing) {
            Some(Indexing::One) if inner_sizes.is_empty() => format!("*{name}"),
            Some(Indexing::One) => name.to_owned(),
            Some(Indexing::Axes(axes)) => {
                let index = axes.iter().map(|&[_, stride]| {
                    let stride = self.value(stride).max(1);
                    let n = position / stride;
                    position %= stride;
                    n
                });
                format!("{name}[{:?}]", Vec::from_iter(index))
            }
            Some(Indexing::Slice) | None => format!("{name}[{position}]"),
        };
        let mut within = byte % size;
        for &size in inner_sizes {
            let _ = write!(text, "[{}]", within / size);
            within %= size;
        }
        text
    }

    /// The parts of a view of this size that are the array's. Other work may be using the gaps.
    pub fn rows(self, bytes: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (size, mut rows) = (self.kernel.element_of(self.memory).size(), Rows::one(bytes));
        if let Some(Variable {
            indexing: Indexing::Axes(axes),
            window_start: None,
            ..
        }) = self.variable()
            && let [outer @ .., [len, _]] = &axes[..]
            && bytes > 0
        {
            rows.bytes = self.value(*len) * size;
            for (axis, &[len, stride]) in (2 - outer.len()..).zip(outer) {
                rows.counts[axis] = self.value(len);
                rows.pitches[axis] = self.value(stride) * size;
            }
        }
        rows.offsets().map(move |start| start..start + rows.bytes)
    }

    fn value(self, operand: Operand) -> usize {
        match operand {
            Operand::Constant(constant) => constant.bits() as usize,
            Operand::Input(Input::Param(param)) => self.params[param.index()] as usize,
            _ => unreachable!("a remark has only params and constants"),
        }
    }
}
