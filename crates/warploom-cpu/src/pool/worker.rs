//! One of the pool's threads.

use std::ptr;
use std::sync::Arc;

use super::board::{Board, Notice};
use super::crew::Crew;
use super::{Pool, Work};

/// The thread on which a job begins or ends.
pub(crate) struct Worker<'a, W: Work> {
    board: &'a Board<W>,
    number: usize,
    /// The job that it will begin next.
    kept: Option<W::Job>,
}

impl<'a, W: Work> Worker<'a, W> {
    /// Which of its pool's workers it is.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Whether its pool seems to have work for an idle worker.
    pub fn is_needed(&self) -> bool {
        self.board.has_notices()
    }

    pub fn belongs_to(&self, pool: &Pool<W>) -> bool {
        ptr::eq(self.board, &*pool.board)
    }

    /// Takes on a job that has become ready.
    pub fn hand(&mut self, job: W::Job) {
        match self.kept {
            None => self.kept = Some(job),
            Some(_) => self.board.post_ready(job),
        }
    }

    /// Leaves all that it was handed to the other workers, ahead of something that may be slow.
    pub fn stand_aside(&mut self) {
        if let Some(job) = self.kept.take() {
            self.board.post_ready(job);
        }
    }

    /// A worker's whole life.
    pub(super) fn serve(board: &'a Board<W>, number: usize) {
        let mut worker = Self {
            board,
            number,
            kept: None,
        };
        let mut scratch = W::Scratch::default();
        board.enlist();
        while let Some(notice) = worker.next() {
            match notice {
                Notice::Ready(job) => worker.begin(job, &mut scratch),
                Notice::Running(crew) => worker.join(&crew, &mut scratch),
            }
        }
    }

    fn next(&mut self) -> Option<Notice<W>> {
        let kept = self.kept.take().map(Notice::Ready);
        kept.or_else(|| self.board.next())
    }

    fn begin(&mut self, job: W::Job, scratch: &mut W::Scratch) {
        let Some(work) = W::begin(job, self) else {
            return;
        };
        let items = work.items();
        if items == 1 || self.board.workers.get() == 1 {
            // There is no later batch for a break to skip.
            let _ = work.run(0..items, scratch);
            return work.end(self);
        }
        let crew = Arc::new(Crew::new(work, items));
        self.board.invite(&crew);
        self.join(&crew, scratch);
    }

    fn join(&mut self, crew: &Arc<Crew<W>>, scratch: &mut W::Scratch) {
        let is_last = crew.contribute(self.board.workers, scratch);
        self.board.withdraw(crew);
        if is_last {
            crew.work.end(self);
        }
    }
}
