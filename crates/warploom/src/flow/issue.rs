//! Hands operations to devices.

use std::sync::Arc;

use smallvec::SmallVec;
use warploom_hal::{self as hal, Direction, Event, Guard, Launch, Order, Timing, Transfer, Venue};

use super::op::{Action, Command, Issued, Kind, Needs, Op, Pending, Stage, inherited};
use super::replica::Span;
use super::{Call, Label, Locked, Site};
use crate::{Error, Result};

/// An operation's needs, in a device's terms.
#[derive(Default)]
pub(super) struct Events {
    after: SmallVec<[Event; 4]>,
    guards: SmallVec<[Guard; 4]>,
}

impl Events {
    /// Each of the needs is settled, or has been issued to the one device.
    pub fn of(needs: &Needs) -> Self {
        let after = needs.after.iter().filter_map(|op| op.event()).collect();
        let guards = needs.inputs.iter().filter_map(|(step, input)| {
            let source = match &input.op.progress.lock().stage {
                Stage::Issued(Issued {
                    kind: Kind::Transfer,
                    ..
                }) => return None,
                Stage::Issued(issued) => Some((issued.event.clone(), input.step)),
                _ => input.error().map(|_| None)?,
            };
            Some(Guard {
                step: *step,
                source,
            })
        });
        let guards = guards.collect();
        Self { after, guards }
    }

    pub fn order<'a>(&'a self, label: &'a Label) -> Order<'a> {
        Order {
            after: &self.after,
            guards: &self.guards,
            name: &label.name,
            timing: label.timing,
        }
    }
}

impl Label {
    /// Turns a device's error into this task's.
    pub(super) fn refused_by<'a>(&'a self, site: &'a Site) -> impl Fn(hal::Error) -> Error + 'a {
        move |error| {
            let doing = format!("cannot run `{}` on {}", self.name, site.place);
            Error::from_device(doing, &error)
        }
    }
}

impl Call {
    /// The launch on these views. The kernel has been through the compiler.
    pub(super) fn into_launch(
        self,
        views: impl Iterator<Item = hal::Result<hal::View>>,
        site: &Site,
    ) -> Result<Launch> {
        let program = self.program.compiled()?;
        let views = views.take(self.program.views).collect::<hal::Result<_>>();
        let views = views.map_err(|error| {
            Label::untimed(Arc::clone(&self.program.name)).refused_by(site)(error)
        })?;
        Ok(Launch {
            program,
            blocks: self.blocks,
            params: self.params,
            views,
            venue: Venue {
                unit: site.unit.clone(),
                concurrency: self.concurrency,
                seat: self.seat,
            },
        })
    }
}

impl Locked<'_> {
    pub(super) fn issue(
        &mut self,
        op: &Arc<Op>,
        site: &Site,
        label: Label,
        command: Command,
        needs: Needs,
    ) {
        let failure = match command {
            Command::Transfer(..) => Action::FailQuietly,
            Command::Launch(..) | Command::Graph(_) => Action::Fail,
        };
        // The steps of a graph fail one by one.
        let is_one_step = !matches!(&command, Command::Graph(run) if !run.is_loop());
        if is_one_step && let Some(error) = inherited(&needs.inputs) {
            return self.fail(op, failure(error), needs);
        }
        let events = Events::of(&needs);
        let order = events.order(&label);
        let issued = match command {
            Command::Launch(call, spans) => {
                let views = spans.iter().map(Span::view);
                let seat = call.seat.clone();
                let launched = call.into_launch(views, site).and_then(|launch| {
                    // SAFETY: the front end checks each access, and a foreign kernel's caller
                    // vouches for it. `check_uses` has refused written data that overlaps other
                    // data, and `coherence` names all that conflicts.
                    let event = unsafe { site.device.launch(launch, order) };
                    Ok((event.map_err(label.refused_by(site))?, Kind::Launch))
                });
                if let Some(seat) = seat.filter(|_| launched.is_err()) {
                    seat.meeting.withdraw(seat.rank);
                }
                launched
            }
            Command::Transfer(direction, host, device) => {
                let copied = self.transfer(site, direction, [&host, &device], order);
                let doing = || format!("cannot {} {}", label.name, site.place);
                let copied = copied.map_err(|error| Error::from_device(doing(), &error));
                copied.map(|event| (event, Kind::Transfer))
            }
            Command::Graph(run) => self.run_graph(site, &label, run, order),
        };
        match issued {
            Ok((event, kind)) => self.mark_issued(op, site, label, event, kind, needs),
            Err(error) => self.fail(op, failure(error), needs),
        }
    }

    fn transfer(
        &mut self,
        site: &Site,
        direction: Direction,
        [host, device]: [&Span; 2],
        order: Order<'_>,
    ) -> hal::Result<Event> {
        let transfer = Transfer {
            direction,
            host: (host.block.buffer()?.clone(), host.offset),
            device: (device.block.buffer()?.clone(), device.offset),
            rows: host.rows(),
        };
        let order = Order {
            guards: &[],
            ..order
        };
        // SAFETY: each span is inside its block, and `coherence` names all that conflicts, on the
        // host too.
        let event = unsafe { site.device.transfer(transfer, order) }?;
        *match direction {
            Direction::Upload => &mut self.counters.bytes_uploaded,
            Direction::Download => &mut self.counters.bytes_downloaded,
        } += host.rows().total_bytes() as u64;
        Ok(event)
    }

    pub(super) fn mark_issued(
        &mut self,
        op: &Op,
        site: &Site,
        label: Label,
        event: Event,
        kind: Kind,
        needs: Needs,
    ) {
        let issued = Issued {
            site: site.id,
            device: site.device_id,
            event,
            kind,
            inputs: needs.inputs,
            label: (label.timing == Timing::On).then_some(label),
            is_watched: false,
        };
        self.move_on(op, Stage::Issued(issued));
    }

    pub(super) fn fail(&mut self, op: &Arc<Op>, action: Action, needs: Needs) {
        let met = 0;
        self.advance(op, Pending { action, needs, met });
    }
}
