//! A program's real data, and the handle of the right type for each part.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use warploom::prelude::*;
use warploom::{Contents, Result};

use crate::kernels::{Pair, pattern};
use crate::part::{Kind, Part, SLOTS, Slot};
use crate::program::Reading;

/// The result of a read, as words. That of a read which waits is ready at once.
pub type Answer = Pin<Box<dyn Future<Output = Result<Vec<u32>>> + Send>>;

/// An element that the model holds as a word.
pub trait Word: Element {
    fn from_word(word: u32) -> Self;
    fn word(&self) -> u32;
}

impl Word for u32 {
    fn from_word(word: u32) -> Self {
        word
    }
    fn word(&self) -> u32 {
        *self
    }
}

impl Word for Pair {
    fn from_word(word: u32) -> Self {
        Self::split(word)
    }
    fn word(&self) -> u32 {
        self.join()
    }
}

impl Word for bool {
    fn from_word(word: u32) -> Self {
        word & 1 == 1
    }
    fn word(&self) -> u32 {
        u32::from(*self)
    }
}

/// A token, and the word that it stands for.
#[derive(Clone)]
pub struct Token(pub Data<()>, pub Arc<AtomicU32>);

#[derive(Clone, Default)]
pub struct Store([Option<Arc<dyn Any + Send + Sync>>; SLOTS]);

/// Evaluates `$body` with `$handle` as the function of a [`Store`] that suits the part's type.
macro_rules! for_type_of {
    ($part:expr, |$handle:ident| $body:expr) => {
        match $crate::part::Kind::of($part.slot) {
            $crate::part::Kind::Word => for_type_of!(@u32, $part, $handle, $body),
            $crate::part::Kind::Pair => for_type_of!(@$crate::kernels::Pair, $part, $handle, $body),
            $crate::part::Kind::Flag => for_type_of!(@bool, $part, $handle, $body),
            $crate::part::Kind::Token => unreachable!("a token has no elements"),
        }
    };
    (@$element:ty, $part:expr, $handle:ident, $body:expr) => {
        match $part.form {
            $crate::part::Form::Scalar => { let $handle = Store::scalar::<$element>; $body }
            $crate::part::Form::Row => { let $handle = Store::row::<$element>; $body }
            $crate::part::Form::Plane => { let $handle = Store::plane::<$element>; $body }
            $crate::part::Form::Cuboid => { let $handle = Store::cuboid::<$element>; $body }
        }
    };
}

impl Store {
    pub fn remake(&mut self, ctx: &Context, slot: Slot, len: usize, salt: Option<u32>) {
        fn make<T: Word>(ctx: &Context, len: usize, salt: Option<u32>) -> Data<[T]> {
            match salt {
                Some(salt) => ctx.data(pattern(salt, len).map(T::from_word).collect()),
                None => ctx.empty(len).unwrap(),
            }
        }
        self.0[slot] = Some(match Kind::of(slot) {
            Kind::Word => Arc::new(make::<u32>(ctx, len, salt)),
            Kind::Pair => Arc::new(make::<Pair>(ctx, len, salt)),
            Kind::Flag => Arc::new(make::<bool>(ctx, len, salt)),
            Kind::Token => Arc::new(Token(ctx.token(), Arc::default())),
        });
    }

    fn get<T: Any>(&self, slot: Slot) -> &T {
        self.0[slot].as_ref().unwrap().downcast_ref().unwrap()
    }

    pub fn token(&self, part: &Part) -> Token {
        self.get::<Token>(part.slot).clone()
    }

    fn base<T: Word>(&self, part: &Part) -> Data<[T]> {
        self.get::<Data<[T]>>(part.slot).part(part.base()).unwrap()
    }

    pub fn scalar<T: Word>(&self, part: &Part) -> Data<T> {
        self.base(part).at(part.window[2].start).unwrap()
    }

    pub fn row<T: Word>(&self, part: &Part) -> Data<[T]> {
        self.base(part).part(part.window[2].clone()).unwrap()
    }

    pub fn plane<T: Word>(&self, part: &Part) -> Data<Array<T, 2>> {
        let ([_, height, width], [_, rows, columns]) = (part.shape, part.window.clone());
        let whole = self.base(part).reshape([height, width]).unwrap();
        whole.part([rows, columns]).unwrap()
    }

    /// A part of any form can be seen as one.
    pub fn cuboid<T: Word>(&self, part: &Part) -> Data<Array<T, 3>> {
        let whole = self.base(part).reshape(part.shape).unwrap();
        whole.part(part.window.clone()).unwrap()
    }

    pub fn read(&self, part: &Part, reading: Reading) -> Answer {
        if Kind::of(part.slot) == Kind::Token {
            let Token(token, word) = self.token(part);
            return borrow(&token, reading, move |()| {
                vec![word.load(Ordering::Relaxed)]
            });
        }
        for_type_of!(part, |handle| handle(self, part).words(reading))
    }
}

fn borrow<C: Contents + ?Sized>(
    data: &Data<C>,
    reading: Reading,
    words: impl FnOnce(&C::Host) -> Vec<u32> + Send + 'static,
) -> Answer {
    match reading {
        Reading::Copy | Reading::Borrow => Box::pin(std::future::ready(data.with(words))),
        _ => Box::pin(data.with_async(words)),
    }
}

trait Readable {
    fn words(&self, reading: Reading) -> Answer;
}

macro_rules! readable {
    ($($contents:ty: $copy:ident, $copy_async:ident, $words:expr;)*) => {$(
        impl<T: Word> Readable for Data<$contents> {
            fn words(&self, reading: Reading) -> Answer {
                match reading {
                    Reading::Copy => Box::pin(std::future::ready(self.$copy().map(|host| $words(&host)))),
                    Reading::CopyAsync => {
                        let pending = self.$copy_async();
                        Box::pin(async { pending.await.map(|host| $words(&host)) })
                    }
                    _ => borrow(self, reading, $words),
                }
            }
        }
    )*};
}

readable! {
    T: get, get_async, one_word;
    [T]: to_vec, to_vec_async, many_words;
    Array<T, 2>: to_vec, to_vec_async, many_words;
    Array<T, 3>: to_vec, to_vec_async, many_words;
}

fn one_word<T: Word>(element: &T) -> Vec<u32> {
    vec![element.word()]
}

fn many_words<T: Word>(elements: &[T]) -> Vec<u32> {
    elements.iter().map(T::word).collect()
}
