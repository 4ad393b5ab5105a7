//! Servers and a ring as tokio tasks, which talk over channels.

use anyhow::{Context as _, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};

use crate::script::{Script, mix};

const ENDED: &str = "a tokio task has ended";

/// Which of tokio's runtimes the tasks are on.
#[derive(Clone, Copy)]
pub enum Threads {
    /// The default, with a worker for each core.
    Many,
    /// The caller's thread, so that no message goes from one thread to another.
    One,
}

impl Threads {
    pub fn runtime(self) -> Result<Runtime> {
        Ok(match self {
            Self::Many => Runtime::new()?,
            Self::One => Builder::new_current_thread().build()?,
        })
    }
}

/// Waits for each reply before it sends the next message, in a task of the runtime.
///
/// The future of `block_on` is not a task, and is slower to wake than one.
pub fn converse_in_task<F: Future<Output = Result<u32>> + Send>(
    runtime: &Runtime,
    script: &mut Script,
    trips: u32,
    ask: impl Fn(u32) -> F + Send + 'static,
) -> Result<()> {
    let mut lent = script.clone();
    let task = runtime.spawn(async move {
        for _ in 0..trips {
            let reply = ask(lent.next_message());
            lent.check(reply.await?)?;
        }
        anyhow::Ok(lent)
    });
    *script = runtime.block_on(task)??;
    Ok(())
}

/// A task that answers each message on a channel that comes with it.
pub struct Server(mpsc::UnboundedSender<(u32, oneshot::Sender<u32>)>);

impl Server {
    pub fn start(runtime: &Runtime) -> Self {
        // With one message at a time, a bound would only cost a semaphore.
        let (sender, mut requests) = mpsc::unbounded_channel::<(u32, oneshot::Sender<u32>)>();
        runtime.spawn(async move {
            let mut state = 0;
            while let Some((message, reply)) = requests.recv().await {
                state = mix(state, message);
                let _ = reply.send(state);
            }
        });
        Self(sender)
    }

    /// From a thread outside the runtime.
    pub fn ask(&self, message: u32) -> Result<u32> {
        self.send(message).blocking_recv().context(ENDED)
    }

    pub fn ask_async(&self, message: u32) -> impl Future<Output = Result<u32>> + use<> {
        let reply = self.send(message);
        async { reply.await.context(ENDED) }
    }

    /// If the task has ended, waiting for the reply says so.
    fn send(&self, message: u32) -> oneshot::Receiver<u32> {
        let (sender, reply) = oneshot::channel();
        let _ = self.0.send((message, sender));
        reply
    }
}

/// Servers that each have a task as their client, and a channel each way that is read in batches.
pub struct Pipelines {
    runtime: Runtime,
    clients: Vec<Client>,
}

struct Client {
    script: Script,
    requests: mpsc::UnboundedSender<u32>,
    replies: mpsc::UnboundedReceiver<u32>,
    /// The most unanswered messages, which is what bounds the channels.
    depth: u32,
}

impl Pipelines {
    pub fn start(servers: usize, depth: u32) -> Result<Self> {
        let runtime = Threads::Many.runtime()?;
        let start = |server| {
            let (requests, mut inbox) = mpsc::unbounded_channel();
            let (outbox, replies) = mpsc::unbounded_channel();
            runtime.spawn(async move {
                let (mut state, mut batch) = (0, Vec::new());
                while inbox.recv_many(&mut batch, depth as usize).await > 0 {
                    for message in batch.drain(..) {
                        state = mix(state, message);
                        let _ = outbox.send(state);
                    }
                }
            });
            Client {
                script: Script::new(server),
                requests,
                replies,
                depth,
            }
        };
        let clients = (0..servers).map(start).collect();
        Ok(Self { runtime, clients })
    }

    /// Sends each server this many messages, and checks the replies.
    pub fn run(&mut self, messages: u32) -> Result<()> {
        let start = |client: Client| self.runtime.spawn(client.run(messages));
        for task in Vec::from_iter(self.clients.drain(..).map(start)) {
            self.clients.push(self.runtime.block_on(task)??);
        }
        Ok(())
    }
}

impl Client {
    async fn run(mut self, mut messages: u32) -> Result<Self> {
        let mut batch = Vec::with_capacity(self.depth as usize);
        while messages + self.script.unanswered() > 0 {
            for _ in 0..messages.min(self.depth - self.script.unanswered()) {
                (self.requests.send(self.script.next_message())).context(ENDED)?;
                messages -= 1;
            }
            let received = self.replies.recv_many(&mut batch, self.depth as usize);
            anyhow::ensure!(received.await > 0, ENDED);
            (batch.drain(..)).try_for_each(|reply| self.script.check(reply))?;
        }
        Ok(self)
    }
}

/// Tasks that each pass a token to the next. It is its value, and the hops that it has left.
pub struct Ring {
    runtime: Runtime,
    first: mpsc::UnboundedSender<(u32, u32)>,
    results: mpsc::UnboundedReceiver<u32>,
}

impl Ring {
    pub fn start(threads: Threads, members: usize) -> Result<Self> {
        let runtime = threads.runtime()?;
        let (senders, inboxes): (Vec<_>, Vec<_>) =
            (0..members).map(|_| mpsc::unbounded_channel()).unzip();
        let (finish, results) = mpsc::unbounded_channel();
        for (position, mut inbox) in inboxes.into_iter().enumerate() {
            let (next, finish) = (senders[(position + 1) % members].clone(), finish.clone());
            runtime.spawn(async move {
                while let Some((value, hops)) = inbox.recv().await {
                    let value = mix(value, position as u32);
                    if hops > 1 {
                        let _ = next.send((value, hops - 1));
                    } else {
                        let _ = finish.send(value);
                    }
                }
            });
        }
        let first = senders[0].clone();
        Ok(Self {
            runtime,
            first,
            results,
        })
    }

    /// Gives the token's last value.
    pub fn pass(&mut self, hops: u32) -> Result<u32> {
        self.first.send((0, hops)).context(ENDED)?;
        self.runtime.block_on(self.results.recv()).context(ENDED)
    }
}
