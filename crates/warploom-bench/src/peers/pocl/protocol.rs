//! What passes between a benchmark and the process that has PoCL.
//!
//! A message is a tag, a length and that many bytes. The server sends [`GREETING`] and a reply that
//! says whether PoCL opened, and from then on one reply for each request.

use std::io::{Read, Write};

use anyhow::{Result, bail};

/// A test harness prints text before the server starts, but never this.
pub const GREETING: u8 = 0;

/// Forgets all buffers and launches.
pub const CLEAR: u8 = b'c';
/// Adds a buffer with these contents. Buffers are numbered from 0.
pub const ADD_BUFFER: u8 = b'b';
/// Builds a source and binds its launches, in place of any earlier ones. See [`encode_program`].
pub const PREPARE: u8 = b'p';
/// Enqueues all the launches this many times, and waits for them.
pub const RUN: u8 = b'r';
/// Asks for the contents of the buffer with this number.
pub const READ: u8 = b'o';

pub const SUCCESS: u8 = b'+';
/// Its bytes are the reason.
pub const FAILURE: u8 = b'-';

pub fn send(to: &mut impl Write, tag: u8, body: &[u8]) -> Result<()> {
    to.write_all(&[tag])?;
    to.write_all(&body.len().to_ne_bytes())?;
    to.write_all(body)?;
    Ok(to.flush()?)
}

pub fn receive(from: &mut impl Read) -> Result<(u8, Vec<u8>)> {
    let (mut tag, mut length) = ([0], [0; size_of::<usize>()]);
    from.read_exact(&mut tag)?;
    from.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    from.read_exact(&mut body)?;
    Ok((tag[0], body))
}

#[derive(Clone, Copy)]
pub enum Argument {
    /// The buffer with this number.
    Buffer(usize),
    /// The bits of an `int`, a `uint` or a `float`.
    Word(u32),
}

/// A kernel with its arguments. Axes are x and y.
pub struct Launch {
    pub kernel: String,
    pub arguments: Vec<Argument>,
    pub items: [usize; 2],
    pub group: [usize; 2],
}

type EncodedLaunch = (String, Vec<(char, usize)>, [usize; 2], [usize; 2]);

impl Launch {
    fn encode(&self) -> EncodedLaunch {
        let arguments = self.arguments.iter().map(|&argument| match argument {
            Argument::Buffer(number) => ('b', number),
            Argument::Word(bits) => ('w', bits as usize),
        });
        let arguments = arguments.collect();
        (self.kernel.clone(), arguments, self.items, self.group)
    }

    fn decode((kernel, arguments, items, group): EncodedLaunch) -> Result<Self> {
        let arguments = arguments.into_iter().map(|argument| match argument {
            ('b', number) => Ok(Argument::Buffer(number)),
            ('w', bits) => Ok(Argument::Word(bits.try_into()?)),
            (kind, _) => bail!("`{kind}` is no kind of argument"),
        });
        Ok(Self {
            kernel,
            arguments: arguments.collect::<Result<_>>()?,
            items,
            group,
        })
    }
}

pub fn encode_program(source: &str, launches: &[Launch]) -> Result<Vec<u8>> {
    let launches = Vec::from_iter(launches.iter().map(Launch::encode));
    Ok(serde_json::to_vec(&(source, launches))?)
}

pub fn decode_program(body: &[u8]) -> Result<(String, Vec<Launch>)> {
    let (source, launches): (String, Vec<EncodedLaunch>) = serde_json::from_slice(body)?;
    let launches = launches.into_iter().map(Launch::decode);
    Ok((source, launches.collect::<Result<_>>()?))
}
