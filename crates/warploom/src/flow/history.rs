//! The dependencies among numbered tasks, with no thought of memories or devices.

use warploom_ir::Access;

use super::Region;
use super::tiling::Tiling;

/// What tasks have done to a cell.
#[derive(Clone, Default)]
pub(super) struct History {
    pub writer: Option<usize>,
    /// Those since the writer.
    readers: Vec<usize>,
    /// Those that read what it held before the first writer.
    pub first_readers: Vec<usize>,
}

/// How a task stands to an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    /// It starts after that one has ended.
    Follows,
    /// It reads what that one wrote.
    Consumes,
}

impl Tiling<History> {
    /// Adds an access by `task`, and tells `edge` of each task that this makes it depend on.
    pub fn touch(
        &mut self,
        region: &Region,
        task: usize,
        access: Access,
        mut edge: impl FnMut(usize, Edge),
    ) {
        self.visit(region, |_, cell| {
            if access.reads() {
                match cell.writer {
                    Some(writer) => edge(writer, Edge::Consumes),
                    None => cell.first_readers.push(task),
                }
            }
            // Readers follow the writer, so a task that follows them need not name it.
            let follows_readers = access.writes() && !cell.readers.is_empty();
            let earlier = match follows_readers {
                true => &cell.readers,
                false => cell.writer.as_slice(),
            };
            earlier.iter().for_each(|&other| edge(other, Edge::Follows));
            if access.writes() {
                cell.writer = Some(task);
                cell.readers.clear();
            } else {
                cell.readers.push(task);
            }
        });
    }
}
