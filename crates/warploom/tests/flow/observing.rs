//! Names, timings, counters and `tracing`.

use std::fmt::{Debug, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use warploom::{Mode, Result};

use crate::cases::Case;
use crate::child::output_of;
use crate::kernels::{add, double, is_below, sum};

fn timed_tasks_are_totalled_by_name(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, total, timed) = (ctx.data(vec![0; 40_000]), ctx.scalar(0), ctx.timed());
    ctx.named("untimed").parallel_for(1, add(1, &x))?;
    timed.parallel_for(1, add(1, &x))?;
    for _ in 0..3 {
        timed
            .named("total")
            .parallel_for(x.len(), sum(&x, &total))?;
    }
    timed.named("log").host_task(total.input(), |_| {})?;
    ctx.record(|ctx| ctx.timed().parallel_for(1, add(1, &x)))?
        .replay()?;
    timed
        .named("step")
        .record(|ctx| ctx.named("inner").parallel_for(1, add(1, &x)))?
        .replay()?;
    ctx.finish()?;
    let times = ctx.timings();
    assert!(times.is_sorted_by(|a, b| a.total >= b.total), "{times:?}");
    let mut counts: Vec<_> = times.iter().map(|time| (&*time.name, time.count)).collect();
    counts.sort_unstable();
    assert_eq!(counts, [("add", 2), ("inner", 1), ("log", 1), ("total", 3)]);
    Ok(())
}

fn tasks_and_compiles_are_counted(case: &Case) -> Result<()> {
    let ctx = case.context();
    assert_eq!(ctx.counters(), warploom::Counters::default());
    let (x, y) = (ctx.data(vec![0]), ctx.data(vec![0]));
    for by in 0..3 {
        ctx.parallel_for(1, add(by, &x))?;
    }
    ctx.parallel_for(1, double(&x, &y))?;
    ctx.host_task(y.input(), |_| {})?;
    assert!(ctx.parallel_for(1, double(&x, &x)).is_err());
    assert_eq!(y.to_vec()?, [6]);
    ctx.finish()?;
    assert_eq!((ctx.counters().tasks, ctx.counters().compiles), (5, 2));
    Ok(())
}

/// Keeps a line for each span and event.
#[derive(Clone, Default)]
struct Transcript(Arc<Mutex<Vec<String>>>);

impl Transcript {
    fn note(&self, name: &str, record: impl FnOnce(&mut dyn tracing::field::Visit)) {
        let mut line = name.to_owned();
        record(&mut |field: &Field, value: &dyn Debug| write!(line, " {field}={value:?}").unwrap());
        self.0.lock().push(line);
    }
}

impl Subscriber for Transcript {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.note(span.metadata().name(), |visitor| span.record(visitor));
        Id::from_u64(1)
    }

    fn event(&self, event: &Event<'_>) {
        self.note("event", |visitor| event.record(visitor));
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn tracing_sees_tasks_compiles_waits_and_warnings(case: &Case) -> Result<()> {
    let program = || -> Result<()> {
        let transcript = Transcript::default();
        tracing::subscriber::set_global_default(transcript.clone()).unwrap();
        let ctx = case.context();
        let (x, again) = (ctx.data(vec![0]), ctx.scalar(true));
        ctx.named("first").parallel_for(1, add(1, &x))?;
        let recording = ctx.named("step").record(|ctx| {
            ctx.named("count").host_task(x.in_out(), |x| x[0] += 1)?;
            ctx.parallel_for(1, is_below(3, &x, &again))
        })?;
        recording.replay_while(&again)?;
        ctx.finish()?;
        ctx.named("last").host_task((), |()| panic!("unseen"))?;
        drop((ctx, x, again, recording));

        let (lines, place) = (transcript.0.lock(), &case.place);
        let first = match case.mode {
            Mode::Graph => "graph",
            _ => "first",
        };
        for expected in [
            &format!(r#"task name="{first}" place={place}"#),
            &format!(r#"compile kernel="add" place={place}"#),
            r#"host_task name="count""#,
            r#"event message=the host drives this loop recording="step" reason="its task `count` runs on the host""#,
            r#"wait name="read""#,
            "finish",
            "event message=nobody read this error: task `last` panicked: unseen",
        ] {
            assert!(
                lines.iter().any(|line| line == expected),
                "{expected}: {lines:#?}"
            );
        }
        Ok(())
    };
    // A process has one subscriber for all its threads.
    output_of(&[], || program().unwrap());
    Ok(())
}

run!(everywhere: timed_tasks_are_totalled_by_name, tasks_and_compiles_are_counted);
run!([cpu_stream cpu_graph cuda_stream]: tracing_sees_tasks_compiles_waits_and_warnings);
