//! Launches that a stream task makes on its own stream, with its own data.

use warploom_hal::{Stream, View};

use super::region::covers;
use super::{Part, Span, Task, Use, Work};
use crate::{Error, ErrorKind, Result};

/// A stream task that is running.
pub(crate) struct Within<'a> {
    pub stream: &'a dyn Stream,
    pub uses: &'a [Use],
    pub spans: &'a [Span],
}

impl Within<'_> {
    /// Queues the launches of one call, or none if it uses more than the stream task has declared.
    pub fn launch(&self, tasks: &[Task]) -> Result<()> {
        let mut scratch = Vec::<(&Part, View)>::new();
        let mut launches = Vec::new();
        for task in tasks {
            let Work::Launch(call) = &task.work else {
                unreachable!("a call on one place is made of launches")
            };
            let mut views = Vec::new();
            for used @ Use { part, .. } in &task.uses {
                let known = scratch.iter().find(|(other, _)| other.is(part));
                views.push(match known {
                    Some((_, view)) => view.clone(),
                    None if part.datum.name.origin.is_scratch() => {
                        let (bytes, refused) = (part.bytes(), task.label.refused_by(&task.site));
                        let buffer = task.site.device.allocate(bytes).map_err(refused)?;
                        scratch.push((
                            part,
                            View {
                                buffer,
                                offset: 0,
                                bytes,
                            },
                        ));
                        scratch[scratch.len() - 1].1.clone()
                    }
                    None => self.view(task, used)?,
                });
            }
            launches.push((
                task,
                call.clone()
                    .into_launch(views.into_iter().map(Ok), &task.site)?,
            ));
        }
        launches.into_iter().try_for_each(|(task, launch)| {
            // SAFETY: the front end checks each access, and `check_uses` has refused written data that
            // overlaps. The views are new, or within what the stream task is ordered by.
            unsafe { self.stream.launch(launch) }.map_err(task.label.refused_by(&task.site))
        })
    }

    fn view(&self, task: &Task, used: &Use) -> Result<View> {
        let Use {
            part,
            access,
            parameter,
        } = used;
        let allows = |declared: &Use| {
            let (ours, theirs) = (&part.region, &declared.part.region);
            let holds =
                ours == theirs || !theirs.has_gaps() && covers(&theirs.span(), &ours.span());
            declared.part.overlaps(part) && holds && (declared.access.writes() || !access.writes())
        };
        let Some(position) = self.uses.iter().position(allows) else {
            let need = if access.writes() {
                "`in_out()` or `output()`"
            } else {
                "data"
            };
            let message = format!(
                "{}: `{parameter}` is not among the stream task's {need}; declare it there",
                task.refusal()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        };
        (self.spans[position].view_of(&part.region)).map_err(task.label.refused_by(&task.site))
    }
}
