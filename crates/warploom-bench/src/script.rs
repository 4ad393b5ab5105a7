//! What Warploom's actors, its tiny tasks and their peers are sent, and what they must answer.
//!
//! A *server* mixes each message into its state, and replies with that. So a reply is wrong if any
//! message before it was lost, repeated or out of order.

use std::time::Duration;

use anyhow::{Result, ensure};
use warploom::device;

/// For any one reply. It is only there so that a fault cannot hang a run.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Its result depends on the order of the values that go into it.
#[device]
pub fn mix(state: u32, value: u32) -> u32 {
    (state.rotate_left(5) ^ value).wrapping_mul(0x9e37_79b9)
}

/// A task of one thread, on cells that are known by number.
#[derive(Clone, Copy)]
pub enum Task {
    /// Mixes its position in the batch into cell 0.
    Link { position: u32 },
    /// Writes the last of these cells from the other three.
    Blend([usize; 4]),
}

/// The conversation with one server, whose state starts at 0. Replies may lag behind messages.
#[derive(Clone)]
pub struct Script {
    server: u32,
    sent: u32,
    answered: u32,
    state: u32,
}

impl Script {
    pub fn new(server: usize) -> Self {
        Self {
            server: server as u32,
            sent: 0,
            answered: 0,
            state: 0,
        }
    }

    pub fn next_message(&mut self) -> u32 {
        self.sent += 1;
        mix(self.server, self.sent)
    }

    pub fn unanswered(&self) -> u32 {
        self.sent - self.answered
    }

    pub fn check(&mut self, reply: u32) -> Result<()> {
        self.answered += 1;
        self.state = mix(self.state, mix(self.server, self.answered));
        ensure!(
            reply == self.state,
            "reply {} of server {} is {reply}, not {}",
            self.answered,
            self.server,
            self.state
        );
        Ok(())
    }

    /// Waits for each reply before it sends the next message.
    pub fn converse(&mut self, trips: u32, mut ask: impl FnMut(u32) -> Result<u32>) -> Result<()> {
        (0..trips).try_for_each(|_| {
            let reply = ask(self.next_message())?;
            self.check(reply)
        })
    }
}

/// A way to one server that holds several unanswered messages.
pub trait Line: Send {
    fn send(&mut self, message: u32) -> Result<()>;

    /// Waits for the oldest reply.
    fn receive(&mut self) -> Result<u32>;
}

/// The value of a token that starts at 0, when each member of a ring that it comes to has mixed its
/// own position in.
pub fn token_after(hops: u32, members: usize) -> u32 {
    (0..hops).fold(0, |value, hop| mix(value, hop % members as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_repeated_or_early_message_is_caught() {
        let verdict = |handled: [usize; 3]| {
            let (mut script, mut state) = (Script::new(5), 0);
            let messages = [(); 4].map(|()| script.next_message());
            handled.into_iter().try_for_each(|number| {
                state = mix(state, messages[number]);
                script.check(state)
            })
        };
        assert!(verdict([0, 1, 2]).is_ok());
        for wrong in [[0, 1, 3], [0, 1, 1], [0, 2, 1]] {
            assert!(verdict(wrong).is_err(), "{wrong:?}");
        }
    }
}
