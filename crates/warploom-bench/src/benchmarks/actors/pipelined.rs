//! Many servers, each with a deep queue of messages. A time is for one message, over all of them.

use std::collections::VecDeque;
use std::thread;

use anyhow::{Context as _, Result};
use warploom::actor::{ActorRef, Reply};
use warploom::{Context, Engine};

use super::spawn_servers;
use crate::benchmarks::Size;
use crate::peers::{bare, tokio};
use crate::race::{Race, Times};
use crate::script::{Line, Script, TIMEOUT};

pub fn against_tokio(ctx: &Context, size: Size) -> Result<Times> {
    let load = Load::of(ctx, size)?;
    let mut peer = tokio::Pipelines::start(load.servers, load.depth)?;
    load.race(ctx, || peer.run(load.messages))
}

pub fn against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let load = Load::of(ctx, size)?;
    let mut peer = bare::Pipelines::open(ctx, load.servers, load.depth)?;
    let mut scripts = load.scripts();
    load.race(ctx, || {
        peer.run(load.messages, |lines| load.drive(lines, &mut scripts))
    })
}

/// The work of one sample.
#[derive(Clone, Copy)]
struct Load {
    servers: usize,
    /// The most unanswered messages to each server.
    depth: u32,
    /// To each server.
    messages: u32,
    /// The threads of the host, among which the servers are dealt.
    clients: usize,
}

impl Load {
    /// Half of the cores are left to the runtime, and on the CPU to the actors.
    fn of(ctx: &Context, size: Size) -> Result<Self> {
        let clients = thread::available_parallelism()?.get().div_ceil(2);
        let (servers, messages) = match ctx.engine() {
            Engine::Cuda => (2 * ctx.place().processors()?, 4096),
            _ => (8 * clients, 16_384),
        };
        let full = Self {
            servers,
            depth: 256,
            messages,
            clients,
        };
        let small = Self {
            servers: 3,
            depth: 4,
            messages: 10,
            clients: 2,
        };
        Ok(size.pick(full, small))
    }

    fn scripts(self) -> Vec<Script> {
        (0..self.servers).map(Script::new).collect()
    }

    fn race(self, ctx: &Context, mut peer: impl FnMut() -> Result<()>) -> Result<Times> {
        // The host may see a reply before it sees that the message has left the mailbox.
        let servers = spawn_servers(ctx, self.servers, 2 * self.depth)?;
        let line = |server| Asks {
            server,
            replies: VecDeque::with_capacity(self.depth as usize),
        };
        let (mut lines, mut scripts) = (Vec::from_iter(servers.iter().map(line)), self.scripts());
        let repeats = self.servers as u32 * self.messages;
        Race::of(repeats).run(|_| self.drive(&mut lines, &mut scripts), |_| peer())
    }

    fn drive(self, lines: &mut [impl Line], scripts: &mut [Script]) -> Result<()> {
        let share = self.servers.div_ceil(self.clients);
        thread::scope(|scope| {
            let shares = lines.chunks_mut(share).zip(scripts.chunks_mut(share));
            let clients: Vec<_> = shares
                .map(|(lines, scripts)| scope.spawn(move || self.visit(lines, scripts)))
                .collect();
            (clients.into_iter()).try_for_each(|client| client.join().expect("it does not panic"))
        })
    }

    /// Goes round the servers, taking each one's replies and filling its queue again. By the next visit
    /// those replies are there, so the thread seldom waits.
    fn visit(self, lines: &mut [impl Line], scripts: &mut [Script]) -> Result<()> {
        let mut left = self.messages;
        loop {
            let batch = left.min(self.depth);
            for (line, script) in lines.iter_mut().zip(&mut *scripts) {
                (0..script.unanswered()).try_for_each(|_| script.check(line.receive()?))?;
                (0..batch).try_for_each(|_| line.send(script.next_message()))?;
            }
            if batch == 0 {
                return Ok(());
            }
            left -= batch;
        }
    }
}

/// An actor, and its unanswered asks.
struct Asks<'a> {
    server: &'a ActorRef<u32, u32>,
    replies: VecDeque<Reply<u32>>,
}

impl Line for Asks<'_> {
    fn send(&mut self, message: u32) -> Result<()> {
        self.replies.push_back(self.server.try_ask(message)?);
        Ok(())
    }

    fn receive(&mut self) -> Result<u32> {
        let mut reply = self.replies.pop_front().context("nothing was asked")?;
        Ok(reply.wait(TIMEOUT)?)
    }
}
