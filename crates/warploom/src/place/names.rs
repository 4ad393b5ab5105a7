//! The names of places.

use std::fmt::{self, Write};
use std::str::FromStr;

use warploom_hal::{Cut, Share};

use super::{DeviceName, Kind, MOST_PLACES, Place};
use crate::{Error, ErrorKind, Result};

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::CpuInterp => f.write_str("cpu-interp"),
            Self::Check(0) => f.write_str("check"),
            Self::Check(number) => write!(f, "check:{number}"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
            Self::Simulated(number) => write!(f, "sim:{number}"),
            Self::Wgpu(ordinal) => write!(f, "wgpu:{ordinal}"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = String::new();
        match &self.0 {
            Kind::Single(single) => {
                write!(name, "{}", single.device)?;
                single.path.iter().try_for_each(|step| match step {
                    Share::Part(Cut::Green(size), number) => write!(name, "/green{size}:{number}"),
                    Share::Part(Cut::Split(parts), number) => {
                        write!(name, "/split{parts}:{number}")
                    }
                    Share::Part(Cut::Streams, number) => write!(name, "/stream:{number}"),
                    Share::Stream(address) => write!(name, "/stream@{address:#x}"),
                })?;
            }
            Kind::Grid(members)
                if !members.is_empty() && *self == Self::simulated(members.len()) =>
            {
                write!(name, "sim:0..{}", members.len())?;
            }
            Kind::Grid(members) => {
                let members: Vec<_> = members.iter().map(Self::to_string).collect();
                write!(name, "[{}]", members.join(", "))?;
            }
            Kind::Oversized => write!(name, "[more than {MOST_PLACES} places]")?,
        }
        f.pad(&name)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Place({self})")
    }
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let name = name.trim();
        match name
            .strip_prefix('[')
            .and_then(|list| list.strip_suffix(']'))
        {
            Some(list) if list.trim().is_empty() => Ok(Self::grid([])),
            Some(list) => list.split(',').map(parse_item).collect(),
            None => parse_item(name),
        }
    }
}

fn parse_item(name: &str) -> Result<Place> {
    let name = name.trim();
    let place = match name.strip_prefix("sim:0..") {
        Some(count) => count.parse().ok().map(Place::simulated),
        None if name == "all" => Some(Place::all_devices()),
        None => parse_single(name),
    };
    place.ok_or_else(|| {
        let message = format!(
            "unknown place `{}`; use `cpu`, `cpu-interp`, `check`, `cuda:N`, `wgpu:N` or \
             `sim:0..N`, a part such as `cuda:0/green8:1`, `cpu/split2:0` or `cuda:0/stream:3`, or a \
             list in brackets",
            name.escape_debug()
        );
        Error::new(ErrorKind::InvalidInput, message)
    })
}

fn parse_single(name: &str) -> Option<Place> {
    let mut steps = name.split('/');
    let device = match steps.next()? {
        "cpu" => DeviceName::Cpu,
        "cpu-interp" => DeviceName::CpuInterp,
        "check" => DeviceName::Check(0),
        "cuda" => DeviceName::Cuda(0),
        "wgpu" => DeviceName::Wgpu(0),
        numbered => match numbered.split_once(':')? {
            ("check", number) => DeviceName::Check(number.parse().ok()?),
            ("cuda", ordinal) => DeviceName::Cuda(ordinal.parse().ok()?),
            ("sim", number) => DeviceName::Simulated(number.parse().ok()?),
            ("wgpu", ordinal) => DeviceName::Wgpu(ordinal.parse().ok()?),
            _ => return None,
        },
    };
    let path: Option<Vec<_>> = steps.map(parse_step).collect();
    Some(Place::share(device, path?))
}

fn parse_step(step: &str) -> Option<Share> {
    let (cut, number) = step.split_once(':')?;
    let sized = |word, cut_of: fn(u32) -> Cut| cut.strip_prefix(word)?.parse().ok().map(cut_of);
    let cut = (cut == "stream")
        .then_some(Cut::Streams)
        .or(sized("green", Cut::Green))
        .or(sized("split", Cut::Split));
    Some(Share::Part(cut?, number.parse().ok()?))
}
