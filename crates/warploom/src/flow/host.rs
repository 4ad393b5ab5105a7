//! Runs the user's closures on host threads.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Instant;

use warploom_hal::{Buffer, Event, Stream, Timing};

use super::issue::Events;
use super::op::{Action, Kind, Needs, Op, Outcome, inherited};
use super::{HostFn, Label, Locked, Site, Span, StreamFn, Use, Within};
use crate::{Error, ErrorKind, Result};

/// Runs the user's code for a task, and makes a panic into its error.
pub(crate) fn caught<T>(task: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    // The task's outputs are spoilt, so nothing sees what a panic leaves half done.
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let message = format!("task `{task}` panicked: {}", text_of(&*payload));
        Err(Error::new(ErrorKind::Panic, message))
    })
}

fn text_of(payload: &dyn Any) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    text.unwrap_or("with no message")
}

/// The buffers of spans, which this allocates if nothing has yet.
pub(super) fn buffers(spans: &[Span]) -> warploom_hal::Result<Vec<Buffer>> {
    let buffers = spans.iter().map(|span| span.block.buffer().cloned());
    buffers.collect()
}

impl Locked<'_> {
    /// One that has inherited an error goes to a thread too, to be told so and to be dropped there.
    pub(super) fn start_host_task(
        &mut self,
        op: &Arc<Op>,
        label: Label,
        body: HostFn,
        spans: Vec<Span>,
        inherited: Option<Error>,
    ) {
        let given = match inherited {
            Some(error) => Err(error),
            None => buffers(&spans).map(|_| spans).map_err(|error| {
                Error::from_device(format_args!("cannot run `{}`", label.name), &error)
            }),
        };
        let (flow, op) = (Arc::clone(self.flow), Arc::clone(op));
        self.flow.threads.run(Box::new(move || {
            let (span, start) = (
                tracing::debug_span!("host_task", name = &*label.name),
                Instant::now(),
            );
            let run = move || {
                let ran = body(given.as_deref().map_err(Error::clone));
                drop(body);
                ran
            };
            let ran = span.in_scope(|| caught(&label.name, run));
            let (time, mut locked) = (start..Instant::now(), flow.lock());
            if label.timing == Timing::On {
                locked.observer.task_ran("host", &label.name, time);
            }
            locked.settle(&op, Outcome::of(ran.err()));
        }));
    }

    pub(super) fn start_stream_task(
        &mut self,
        op: &Arc<Op>,
        site: Arc<Site>,
        label: Label,
        body: StreamFn,
        data: (Vec<Use>, Vec<Span>),
        needs: Needs,
    ) {
        let ready = inherited(&needs.inputs).map_or(Ok(()), Err);
        let ready = ready.and_then(|()| buffers(&data.1).map_err(label.refused_by(&site)));
        let (flow, op, events) = (Arc::clone(self.flow), Arc::clone(op), Events::of(&needs));
        self.flow.threads.run(Box::new(move || {
            let queued =
                ready.and_then(|buffers| queue(&site, &label, &body, &data, buffers, &events));
            // A panic in a destructor has been shown, and spoils nothing.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| drop((body, data))));
            match queued {
                Ok(event) => flow
                    .lock()
                    .mark_issued(&op, &site, label, event, Kind::Launch, needs),
                Err(error) => flow.lock().fail(&op, Action::Fail(error), needs),
            }
        }));
    }
}

/// Gives `body` a stream. If it fails, what it has queued has ended by the time that this returns.
fn queue(
    site: &Site,
    label: &Label,
    body: &StreamFn,
    (uses, spans): &(Vec<Use>, Vec<Span>),
    buffers: Vec<Buffer>,
    events: &Events,
) -> Result<Event> {
    let foreign = site.device.foreign().expect("submission has checked");
    let mut ran = Ok(());
    let mut call = |stream: &dyn Stream| {
        ran = caught(&label.name, || {
            body(Within {
                stream,
                uses,
                spans,
            })
        })
    };
    // SAFETY: the user vouches that the task touches only its data, and `coherence` names all that
    // conflicts with that.
    let event =
        unsafe { foreign.on_stream(site.unit.as_ref(), &mut call, buffers, events.order(label)) };
    let event = event.map_err(label.refused_by(site))?;
    ran.inspect_err(|_| event.wait()).map(|()| event)
}
