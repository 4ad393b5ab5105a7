//! One run of a shader, and what it tells the host.

use std::sync::Arc;

use warploom_ir::Kernel;

use super::work::Call;
use crate::program::{Member, Pipeline};
use crate::protocol::{FaultRecord, Header};

pub(super) struct Dispatch<'a> {
    pub call: &'a Call,
    pub kernel: &'a Arc<Kernel>,
    pub pipeline: &'a Pipeline,
    pub header: Header,
    /// Blocks in each row, and rows.
    pub grid: [u32; 2],
    pub frames: Option<&'a wgpu::Buffer>,
    /// A resident launch has its own.
    pub control: Option<&'a wgpu::Buffer>,
}

impl<'a> Dispatch<'a> {
    /// The start of a launch. If that has more than a row of blocks, `grid` is yet to be chosen.
    pub fn of(call: &'a Call, member: &'a Member, pipeline: &'a Pipeline, blocks: u64) -> Self {
        Self {
            call,
            kernel: &member.kernel,
            pipeline,
            header: Header {
                block_count: blocks,
                ..Header::default()
            },
            grid: [blocks as u32, 1],
            frames: None,
            control: None,
        }
    }
}

/// The [control](crate::protocol::control) words after a submission. The flags are of its last dispatch.
#[derive(Clone, Default)]
pub(super) struct Signals {
    /// The serial of the dispatch that failed, and the first record.
    pub halt: Option<(u32, Box<FaultRecord>)>,
    pub is_at_barrier: bool,
    pub is_at_meeting: bool,
    pub is_waiting: bool,
    pub has_stirred: bool,
}
