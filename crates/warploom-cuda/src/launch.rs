//! A launch outside a graph.

use warploom_hal::{Concurrency, Error, Event, Launch, Report, Result};

use crate::codegen::Company;
use crate::device::CudaDevice;
use crate::faults::{Mark, Verdict, Verdicts};
use crate::meeting::{Attendance, Invitation};
use crate::parking::{Claim, Need};
use crate::prints::Log;
use crate::program::{Compiled, Loaded, Scratch};
use crate::schedule::{Operation, Route, Slot};
use crate::step::{LoneStep, open_marks};
use crate::unit::Portion;

pub(crate) struct KernelLaunch {
    launch: Launch,
    portion: Portion,
    attendance: Option<Attendance>,
    /// That of a helper which answers the roll-call, if the kernel cannot.
    roll_call: LoneStep,
    step: LoneStep,
    log: Option<Log>,
    _claim: Claim,
}

impl KernelLaunch {
    /// # Safety
    ///
    /// It is queued in an order that [`Device::launch`](warploom_hal::Device::launch) accepts.
    pub unsafe fn new(device: &CudaDevice, mut launch: Launch, portion: &Portion) -> Result<Self> {
        // The seat is taken first, so that a refusal vacates it.
        let attendance = launch.venue.seat.take().map(Attendance::new).transpose()?;
        if attendance.is_some() {
            check_can_meet(launch.program.get())?;
        }
        device.check_fit(&launch, portion)?;
        let need = match attendance {
            Some(_) => Need::Whole,
            None => launch.program.get::<Loaded>().need(&launch),
        };
        let (roll_call, step, log) = Default::default();
        Ok(Self {
            _claim: Claim::new(&portion.territory, need),
            launch,
            portion: portion.clone(),
            attendance,
            roll_call,
            step,
            log,
        })
    }

    /// Queues it with these guards in place of the slot's.
    pub fn queue_guarded(&mut self, slot: &Slot<'_>, guards: Vec<Verdict>) -> Result<Verdict> {
        match self.launch.program.clone().get() {
            Loaded::Ours(kernel) => match open_marks(guards) {
                Some(guards) => self.queue_ours(slot, kernel, guards).map(Verdict::Open),
                None => Ok(Verdict::Spoilt),
            },
            Loaded::Foreign(kernel) => {
                // SAFETY: the caller of `new` vouches for the kernel, and `self` holds its buffers.
                unsafe { kernel.call(&self.launch).launch(slot.current, slot.stream) }?;
                self.step.relay(slot, guards)
            }
        }
    }

    fn queue_ours(
        &mut self,
        slot: &Slot<'_>,
        kernel: &Compiled,
        mut guards: Vec<Mark>,
    ) -> Result<Mark> {
        self.log = self.prints().then(|| Log::open(slot)).transpose()?;
        let mut invitation = Invitation::default();
        if let Some(attendance) = &self.attendance {
            match (kernel.company, kernel.concurrency(&self.launch)) {
                (Company::Places, Concurrency::Cooperative) => {
                    invitation = attendance.invitation(self.launch.blocks);
                }
                (Company::Places, Concurrency::Independent) => {
                    invitation = attendance.invitation(1)
                }
                _ => guards = vec![self.roll_call.answer(slot, kernel, attendance, guards)?],
            }
        }
        let (mut header, mark) = self.step.open(slot, &kernel.layout, guards)?;
        if let Some(log) = &self.log {
            (header.own_run.log_counts, header.own_run.log_lines) =
                (slot.log_counts(), log.lines());
        }
        let scratch = Scratch {
            grid: slot.grid(),
            opening: slot.opening(),
        };
        let (launch, portion) = (&self.launch, &self.portion);
        let calls = kernel.calls(&header, scratch, &invitation, launch, portion);
        // SAFETY: the kernel checks each access against its views' lengths, and `self`, which is
        // kept until the end, holds all that the arguments point at.
        unsafe {
            match &kernel.waves {
                Some(waves) => waves.launch(slot, portion, kernel.concurrency(launch), &calls)?,
                None => calls[0].launch(slot.current, slot.stream)?,
            }
            self.log.iter().try_for_each(|log| log.close(slot))?;
        }
        Ok(mark)
    }
}

fn check_can_meet(program: &Loaded) -> Result<()> {
    let why = match program {
        Loaded::Foreign(_) => "a roll-call cannot stop a foreign kernel",
        Loaded::Ours(kernel) if kernel.waves.is_some() => "it launches kernels",
        Loaded::Ours(_) => return Ok(()),
    };
    let name = program.name();
    Err(Error::Invalid(format!(
        "`{name}` cannot meet other places, as {why}"
    )))
}

impl Operation for KernelLaunch {
    fn route(&self) -> Route {
        Route::Compute(self.portion.lanes.clone())
    }

    fn prints(&self) -> bool {
        self.launch.program.get::<Loaded>().script().is_some()
    }

    fn companions(&self) -> Vec<Event> {
        (self.attendance.as_ref()).map_or_else(Vec::new, Attendance::companions)
    }

    fn queue(&mut self, slot: &Slot<'_>) -> Result<Verdicts> {
        let verdict = self.queue_guarded(slot, slot.verdicts());
        if let Some(attendance) = &mut self.attendance {
            attendance.note_queued(slot.event);
        }
        verdict.map(Verdicts::All)
    }

    unsafe fn finish(&mut self) -> Report {
        let script = self.launch.program.get::<Loaded>().script();
        if let Some((log, script)) = self.log.as_ref().zip(script) {
            // SAFETY: the launch has ended.
            unsafe { log.show_for(script) };
        }
        // SAFETY: as above.
        let faults = [&self.roll_call, &self.step].map(|step| unsafe { step.faults() });
        Report {
            faults: faults.concat(),
            ..Report::default()
        }
    }
}
