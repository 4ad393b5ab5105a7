//! The shape of a launch, as the user asks for it.

use std::fmt;

use crate::device;
use crate::front::Kind;
use crate::front::family::{outermost_level, with_level, with_scratch};

/// A width that Warploom chooses, to fill the place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Auto;

/// The number of members at one level of a launch: `n`, `[y, x]`, `[z, y, x]` or [`Auto`]. As in an
/// [`Array`](crate::Array), the last axis is the fastest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Width(pub(crate) Option<Extent>);

/// A width that is known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    /// Along x, y and z.
    pub lens: [usize; 3],
    axes: usize,
}

impl Extent {
    pub fn new(slowest_first: &[usize]) -> Self {
        let along = |axis| *slowest_first.iter().nth_back(axis).unwrap_or(&1);
        Self {
            lens: [0, 1, 2].map(along),
            axes: slowest_first.len(),
        }
    }

    /// The number of members, or `u64::MAX` if there are more.
    pub fn count(self) -> u64 {
        (self.lens.iter()).fold(1, |count, &len| count.saturating_mul(len as u64))
    }

    /// What does not fit is beyond every device's limit, and so is the greatest that does.
    pub fn narrow(self) -> [u32; 3] {
        self.lens.map(|len| u32::try_from(len).unwrap_or(u32::MAX))
    }
}

impl From<Auto> for Width {
    fn from(_: Auto) -> Self {
        Self(None)
    }
}

impl From<usize> for Width {
    fn from(count: usize) -> Self {
        Self(Some(Extent::new(&[count])))
    }
}

impl From<[usize; 2]> for Width {
    fn from(extent: [usize; 2]) -> Self {
        Self(Some(Extent::new(&extent)))
    }
}

impl From<[usize; 3]> for Width {
    fn from(extent: [usize; 3]) -> Self {
        Self(Some(Extent::new(&extent)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Level {
    pub kind: Kind,
    pub width: Width,
    pub scratch: Option<usize>,
}

/// The threads of a [`launch`](crate::Context::launch), as one to three nested levels, outermost first.
/// It starts with [`par`] or [`con`].
///
/// | Levels | Their members | On a grid of places |
/// |---|---|---|
/// | `con(64)` | Threads | The first place runs the one block. |
/// | `par(100).con(64)` | Blocks, and their threads | The blocks are dealt to the places. |
/// | `con(2).con(4).con(64)` | Places, their blocks, and their threads | There are that many places. |
///
/// The default is `par(Auto).con(Auto)`. Kernel code builds one in the same way, for
/// [`launch!`](crate::launch).
///
/// ```
/// # use warploom::prelude::*;
/// let tiles = par([4, 8]).con([16, 16]).scratch(256);
/// assert_eq!(tiles.to_string(), "par([4, 8]).con([16, 16]).scratch(256)");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Hierarchy {
    /// Innermost first.
    pub(crate) levels: [Option<Level>; 3],
    /// How many levels it was given, which may be too many.
    pub(crate) depth: usize,
}

/// An outermost level of independent members. They may run in any order, or one at a time, so none may
/// count on waiting for another. Zero blocks run nothing.
#[device]
#[intrinsic(|cx, arguments| outermost_level(cx, Kind::Par, arguments))]
pub fn par(width: impl Into<Width>) -> Hierarchy {
    Hierarchy::NONE.par(width)
}

/// An outermost level of members that all run at once, and may meet at a barrier. Above the innermost
/// level, that makes the launch cooperative.
#[device]
#[intrinsic(|cx, arguments| outermost_level(cx, Kind::Con, arguments))]
pub fn con(width: impl Into<Width>) -> Hierarchy {
    Hierarchy::NONE.con(width)
}

#[device]
impl Hierarchy {
    /// Gives each member of the last level a [`par`] level of its own.
    #[intrinsic(|cx, arguments| with_level(cx, Kind::Par, arguments))]
    pub fn par(self, width: impl Into<Width>) -> Self {
        self.inner(Kind::Par, width.into())
    }

    /// Gives each member of the last level a [`con`] level of its own.
    #[intrinsic(|cx, arguments| with_level(cx, Kind::Con, arguments))]
    pub fn con(self, width: impl Into<Width>) -> Self {
        self.inner(Kind::Con, width.into())
    }

    /// Gives the members of the last level some memory in common: `len` elements of the type that the
    /// kernel asks for with `storage`. For a block's threads that is shared memory.
    #[intrinsic(with_scratch)]
    pub fn scratch(mut self, len: usize) -> Self {
        self.levels[0] = self.levels[0].map(|level| Level {
            scratch: Some(len),
            ..level
        });
        self
    }
}

impl Hierarchy {
    const NONE: Self = Self {
        levels: [None; 3],
        depth: 0,
    };

    fn inner(self, kind: Kind, width: Width) -> Self {
        let (level, [first, second, _]) = (
            Level {
                kind,
                width,
                scratch: None,
            },
            self.levels,
        );
        Self {
            levels: [Some(level), first, second],
            depth: self.depth.saturating_add(1),
        }
    }
}

impl Default for Hierarchy {
    fn default() -> Self {
        par(Auto).con(Auto)
    }
}

impl fmt::Debug for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_ref().map(|extent| &extent.lens[..extent.axes]) {
            None => f.write_str("Auto"),
            Some([count]) => count.fmt(f),
            Some(axes) => f.debug_list().entries(axes.iter().rev()).finish(),
        }
    }
}

impl fmt::Display for Hierarchy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut before = if self.depth > self.levels.len() {
            "(..)."
        } else {
            ""
        };
        for level in self.levels.iter().rev().flatten() {
            let kind = match level.kind {
                Kind::Par => "par",
                Kind::Con => "con",
            };
            write!(f, "{before}{kind}({:?})", level.width)?;
            level
                .scratch
                .iter()
                .try_for_each(|len| write!(f, ".scratch({len})"))?;
            before = ".";
        }
        Ok(())
    }
}

impl fmt::Debug for Hierarchy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
