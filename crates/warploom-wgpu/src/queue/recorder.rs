//! Gathers dispatches and copies into a submission, and brings back what they signal.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use warploom_hal::Result;
use warploom_ir::Kernel;
use wgpu::BufferUsages;

use super::Inbox;
use super::binding::{self, Bound};
use super::dispatch::{Dispatch, Signals};
use crate::gpu::Gpu;
use crate::protocol::{FaultRecord, Fixture, Header, control, prints};
use crate::storage::{Piece, Scratch, Storage};

/// So that the first jobs of a flood do not wait for the last.
const MOST_DISPATCHES: u32 = 512;
const ARGS_BYTES: usize = 256 << 10;
/// The control words, with one fault's record.
const CONTROL_BYTES: usize = 4 * (control::FAULTS + FaultRecord::WORDS);

pub(super) struct Recorder {
    gpu: Arc<Gpu>,
    inbox: Arc<Inbox>,
    args: wgpu::Buffer,
    control: wgpu::Buffer,
    prints: Scratch,
    pack: Scratch,
    staging: Scratch,
    pub frames: Scratch,
    batch: Batch,
}

/// What has been recorded since the last submission.
#[derive(Default)]
struct Batch {
    /// It is declared first, as it must end before its encoder does.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    dispatches: u32,
    args: Vec<u8>,
    written_bytes: usize,
    mirrored: Vec<Arc<Storage>>,
    printer: Option<Arc<Kernel>>,
}

impl Batch {
    fn encoder(&mut self, gpu: &Gpu) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        (self.encoder).get_or_insert_with(|| gpu.device.create_command_encoder(&Default::default()))
    }

    fn pass(&mut self, gpu: &Gpu) -> &mut wgpu::ComputePass<'static> {
        let pass = self.pass.take().unwrap_or_else(|| {
            (self.encoder(gpu).begin_compute_pass(&Default::default())).forget_lifetime()
        });
        self.pass.insert(pass)
    }

    fn copy(&mut self, gpu: &Gpu, (source, range): &Piece, target: &wgpu::Buffer, at: usize) {
        let [start, at, bytes] = [range.start, at, range.len()].map(|n| n as u64);
        (self.encoder(gpu)).copy_buffer_to_buffer(source, start, target, at, bytes);
    }
}

impl Recorder {
    pub fn new(gpu: Arc<Gpu>, inbox: Arc<Inbox>) -> Result<Self> {
        Ok(Self {
            args: gpu.buffer(ARGS_BYTES, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?,
            control: gpu.buffer(CONTROL_BYTES, Gpu::STORAGE)?,
            gpu,
            inbox,
            prints: Scratch::default(),
            pack: Scratch::default(),
            staging: Scratch::default(),
            frames: Scratch::default(),
            batch: Batch::default(),
        })
    }

    pub fn is_empty(&self) -> bool {
        !self.has_dispatches() && self.batch.written_bytes == 0
    }

    pub fn has_dispatches(&self) -> bool {
        self.batch.dispatches > 0
    }

    pub fn written_bytes(&self) -> usize {
        self.batch.written_bytes
    }

    pub fn prints(&self) -> bool {
        self.batch.printer.is_some()
    }

    pub fn has_room_for(&self, dispatch: &Dispatch<'_>) -> bool {
        self.batch.dispatches < MOST_DISPATCHES
            && self.batch.args.len() + binding::args_bytes(dispatch.kernel) <= ARGS_BYTES
    }

    /// This comes before every dispatch of the submission, even those that have been recorded.
    pub fn write(&mut self, buffer: &wgpu::Buffer, offset: usize, bytes: &[u8]) {
        self.gpu.queue.write_buffer(buffer, offset as u64, bytes);
        self.batch.written_bytes += bytes.len();
    }

    /// After an error nothing has been recorded.
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let (gpu, batch, interface) = (&*self.gpu, &mut self.batch, &dispatch.pipeline.interface);
        let bound = Bound::new(gpu, dispatch, &mut self.pack)?;
        let prints = interface.fixtures.contains(&Fixture::Prints);
        let prints = prints
            .then(|| self.prints.at_least(gpu, 4 * prints::ROOM, Gpu::STORAGE))
            .transpose()?;

        batch.dispatches += 1;
        let (start, serial) = (batch.args.len(), batch.dispatches);
        bound.write_args(
            Header {
                serial,
                ..dispatch.header
            },
            dispatch,
            &mut batch.args,
        );
        let args = (self.args.clone(), start..batch.args.len());
        batch
            .args
            .resize(batch.args.len().next_multiple_of(gpu.alignment), 0);
        let fixture = |fixture: Fixture| {
            let whole = match fixture {
                Fixture::Args => return args.clone(),
                Fixture::Control => dispatch.control.or(Some(&self.control)),
                Fixture::Prints => prints.as_ref(),
                Fixture::Frames => dispatch.frames,
                Fixture::Tables => dispatch.pipeline.tables.as_ref(),
            };
            let whole = whole.expect("a dispatch has its shader's fixtures");
            (whole.clone(), 0..whole.size() as usize)
        };
        let group = bound.group(gpu, dispatch.pipeline, fixture);

        for (piece, pack, at) in bound.copies_in() {
            batch.copy(gpu, piece, pack, at);
        }
        let pass = batch.pass(gpu);
        pass.set_pipeline(&dispatch.pipeline.wgpu);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(dispatch.grid[0], dispatch.grid[1], 1);
        for (piece, home, at) in bound.copies_out() {
            batch.copy(gpu, &piece, home, at);
        }

        for storage in dispatch.call.spans.iter().map(|span| span.storage()) {
            if storage.mirror.is_some()
                && !batch
                    .mirrored
                    .iter()
                    .any(|known| Arc::ptr_eq(known, &storage))
            {
                batch.mirrored.push(storage);
            }
        }
        batch.printer = prints.map(|_| Arc::clone(dispatch.kernel));
        self.inbox.dispatches.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Runs all that has been recorded, and unless a thread fails shows `see` the bytes of these pieces.
    /// `control` is that of a resident launch, whose records are kept. Any error is a loss.
    pub fn submit(
        &mut self,
        control: Option<&wgpu::Buffer>,
        pieces: &[Piece],
        see: impl FnOnce(&[u8]),
    ) -> Result<Signals> {
        let (gpu, mut batch) = (&*self.gpu, mem::take(&mut self.batch));
        let (mirrored, cleared) = (
            mem::take(&mut batch.mirrored),
            control.map(|_| 4 * control::FAULTS as u64),
        );
        let mirrors = || {
            mirrored
                .iter()
                .filter_map(|storage| Some((storage, storage.mirror.as_ref()?)))
        };
        for (storage, mirror) in mirrors() {
            mirror.send(|offset, bytes| {
                gpu.queue
                    .write_buffer(&storage.buffer, offset as u64, bytes)
            });
        }
        if !batch.args.is_empty() {
            gpu.queue.write_buffer(&self.args, 0, &batch.args);
        }

        let control = control.unwrap_or(&self.control);
        let mut wanted = vec![(control.clone(), 0..CONTROL_BYTES)];
        wanted.extend(mirrors().map(|(storage, _)| (storage.buffer.clone(), 0..storage.bytes)));
        let total = wanted
            .iter()
            .chain(pieces)
            .map(|(_, range)| range.len())
            .sum();
        let staging =
            self.staging
                .at_least(gpu, total, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let (staging, mut at) = (staging.map_err(|error| gpu.lose(error))?, 0);
        for piece in wanted.iter().chain(pieces) {
            batch.copy(gpu, piece, &staging, at);
            at += piece.1.len();
        }
        batch.encoder(gpu).clear_buffer(control, 0, cleared);

        self.inbox.submissions.fetch_add(1, Relaxed);
        let encoder = batch.encoder.take().expect("it has recorded a copy");
        let (words, record) = gpu.submit(encoder, staging.slice(..total as u64), |bytes| {
            let (head, mut rest) = bytes.split_at(CONTROL_BYTES);
            let (words, record) = head.split_at(4 * control::FAULTS);
            let words: [u32; control::FAULTS] = bytemuck::pod_read_unaligned(words);
            for (storage, mirror) in mirrors() {
                mirror.receive(rest.split_off(..storage.bytes).expect("it was copied"));
            }
            if words[control::HALT] == 0 {
                see(rest);
            }
            (words, bytemuck::pod_read_unaligned::<FaultRecord>(record))
        })?;
        if let Some(kernel) = batch.printer.filter(|_| words[control::PRINTED] > 0) {
            self.show_prints(
                &kernel,
                words[control::PRINTED] as usize,
                words[control::DROPPED],
            )?;
        }
        let halt = words[control::HALT];
        Ok(Signals {
            halt: (halt != 0).then(|| (halt, Box::new(record))),
            is_at_barrier: words[control::AT_BARRIER] == batch.dispatches,
            is_at_meeting: words[control::AT_MEETING] == batch.dispatches,
            is_waiting: words[control::WAITING] == batch.dispatches,
            has_stirred: words[control::STIRRED] == batch.dispatches,
        })
    }

    fn show_prints(&mut self, kernel: &Kernel, words: usize, dropped: u32) -> Result<()> {
        let buffer = self.prints.at_least(&self.gpu, 0, Gpu::STORAGE)?;
        let mut printed = Vec::<u32>::new();
        let piece = (buffer, 0..4 * words.min(prints::ROOM));
        self.submit(None, &[piece], |bytes| {
            printed = bytemuck::pod_collect_to_vec(bytes)
        })?;
        super::printing::show(kernel, &printed, dropped);
        Ok(())
    }
}
