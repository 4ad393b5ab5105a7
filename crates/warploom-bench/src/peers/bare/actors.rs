//! The host's side of `actors.cu`.
//!
//! A resident kernel is launched for each sample, as a parked actor is. It ends with the sample's last
//! message, or after 10 s without one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::{hint, thread};

use anyhow::{Result, ensure};
use warploom::Context;

use super::gpu::argument;
use super::words::Words;
use crate::peers::gpu_of;
use crate::script::{Line, Script, TIMEOUT};

/// Words this far apart share no cache line.
const LINE: usize = 16;
const WARP: u32 = 32;
/// The polls between two readings of the clock, which outlast any reply from a GPU.
const POLLS: u32 = 1 << 14;

/// A server whose kernel is launched for each message.
pub struct Launcher {
    words: Words,
    sent: u32,
}

impl Launcher {
    pub fn open(ctx: &Context) -> Result<Self> {
        let words = Words::open(gpu_of(ctx)?, c"answer", 1, 1)?;
        Ok(Self { words, sent: 0 })
    }

    pub fn ask(&mut self, message: u32) -> Result<u32> {
        let words = &self.words;
        let arguments = &mut [
            argument(&words.device.address),
            argument(&words.host),
            argument(&self.sent),
            argument(&message),
        ];
        // SAFETY: those are its parameters, and it uses one word of each kind.
        unsafe { words.launch([1, 1], arguments)? };
        words.gpu.synchronize()?;
        self.sent += 1;
        wait_for(&words.mapped()[0], self.sent)
    }
}

/// A resident thread that polls one mapped word, and replies in another.
pub struct Echo {
    words: Words,
    sent: u32,
}

impl Echo {
    pub fn open(ctx: &Context) -> Result<Self> {
        let words = Words::open(gpu_of(ctx)?, c"echo", 1, 2 * LINE)?;
        Ok(Self { words, sent: 0 })
    }

    pub fn converse(&mut self, script: &mut Script, trips: u32) -> Result<()> {
        let (words, end) = (&self.words, self.sent + trips);
        let (request, reply) = (&words.mapped()[0], &words.mapped()[LINE]);
        let arguments = &mut [
            argument(&words.device.address),
            argument(&request),
            argument(&reply),
            argument(&self.sent),
            argument(&end),
        ];
        // SAFETY: those are its parameters, and it uses only the three words.
        unsafe { words.launch([1, 1], arguments)? };
        script.converse(trips, |message| {
            self.sent += 1;
            request.store(word(self.sent, message), Relaxed);
            wait_for(reply, self.sent)
        })?;
        words.gpu.synchronize()
    }
}

/// Resident warps, each with a mapped ring of requests and one of replies.
pub struct Pipelines {
    words: Words,
    servers: u32,
    depth: u32,
    /// To each server.
    sent: u32,
}

/// The host's end of one of the [`Pipelines`]. It must have at most their depth of unanswered messages.
pub struct Rings<'a> {
    requests: &'a [AtomicU64],
    replies: &'a [AtomicU64],
    sent: u32,
    received: u32,
}

impl Pipelines {
    pub fn open(ctx: &Context, servers: usize, depth: u32) -> Result<Self> {
        assert!(depth.is_power_of_two(), "a slot is found with a mask");
        let words = Words::open(
            gpu_of(ctx)?,
            c"serve",
            servers,
            servers * 2 * depth as usize,
        )?;
        Ok(Self {
            words,
            servers: servers as u32,
            depth,
            sent: 0,
        })
    }

    /// Keeps the servers resident while `talk` sends each of them this many messages.
    pub fn run(
        &mut self,
        messages: u32,
        talk: impl FnOnce(&mut [Rings<'_>]) -> Result<()>,
    ) -> Result<()> {
        let (words, first, depth) = (&self.words, self.sent, self.depth as usize);
        self.sent += messages;
        let arguments = &mut [
            argument(&words.device.address),
            argument(&words.host),
            argument(&self.depth),
            argument(&first),
            argument(&self.sent),
        ];
        // SAFETY: those are its parameters, and each block has a state and two rings.
        unsafe { words.launch([self.servers, WARP], arguments)? };
        let rings = words.mapped().chunks(2 * depth).map(|words| Rings {
            requests: &words[..depth],
            replies: &words[depth..],
            sent: first,
            received: first,
        });
        talk(&mut Vec::from_iter(rings))?;
        words.gpu.synchronize()
    }
}

impl Line for Rings<'_> {
    fn send(&mut self, message: u32) -> Result<()> {
        let slot = &self.requests[self.sent as usize & (self.requests.len() - 1)];
        self.sent += 1;
        slot.store(word(self.sent, message), Relaxed);
        Ok(())
    }

    fn receive(&mut self) -> Result<u32> {
        let slot = &self.replies[self.received as usize & (self.replies.len() - 1)];
        self.received += 1;
        wait_for(slot, self.received)
    }
}

/// Blocks that each pass a token to the next, through one word of device memory.
pub struct Ring {
    words: Words,
    members: u32,
}

impl Ring {
    pub fn open(ctx: &Context, members: usize) -> Result<Self> {
        let words = Words::open(gpu_of(ctx)?, c"pass", members * LINE, 1)?;
        let members = members as u32;
        Ok(Self { words, members })
    }

    /// Gives the token's last value.
    pub fn pass(&self, hops: u32) -> Result<u32> {
        let (words, stride) = (&self.words, LINE as u32);
        words.mapped()[0].store(0, Relaxed);
        words.clear_device()?;
        let arguments = &mut [
            argument(&words.device.address),
            argument(&stride),
            argument(&words.host),
            argument(&hops),
        ];
        // SAFETY: those are its parameters, each block has a slot, and there is a word for the result.
        unsafe { words.launch([self.members, 1], arguments)? };
        words.gpu.synchronize()?;
        wait_for(&words.mapped()[0], hops)
    }
}

fn word(count: u32, value: u32) -> u64 {
    u64::from(count) << 32 | u64::from(value)
}

/// The value of a word, once it has this count.
fn wait_for(slot: &AtomicU64, count: u32) -> Result<u32> {
    let mut since = None;
    loop {
        for _ in 0..POLLS {
            let found = slot.load(Relaxed);
            if found >> 32 == u64::from(count) {
                return Ok(found as u32);
            }
            hint::spin_loop();
        }
        let waited = since.get_or_insert_with(Instant::now).elapsed();
        ensure!(waited < TIMEOUT, "the CUDA C++ peer has stopped answering");
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;
    use warploom::Place;
    use warploom_testkit::{Need, skip};

    use super::*;

    #[test]
    #[ignore = "leaves kernels spinning for 10 s, which would hold up other tests"]
    fn kernels_that_the_host_gives_up_on_end_by_themselves() {
        let ctx = match Context::builder().place(Place::cuda(0)).build() {
            Ok(ctx) => ctx,
            Err(why) => return skip(Need::Cuda, why),
        };
        let mut echo = Echo::open(&ctx).unwrap();
        let mut pipelines = Pipelines::open(&ctx, 2, 4).unwrap();

        let mut out_of_step = Script::new(0);
        out_of_step.next_message();
        let error = echo.converse(&mut out_of_step, 2).unwrap_err();
        assert!(
            error.to_string().starts_with("reply 1 of server 0"),
            "{error}"
        );
        assert!(pipelines.run(1, |_| bail!("nothing is sent")).is_err());
        for words in [&echo.words, &pipelines.words] {
            words.gpu.synchronize().unwrap();
        }
    }
}
