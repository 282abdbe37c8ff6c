//! One call of a vectorised function for the points of all groups of chains.
//!
//! Each group has a thread, which leaves its points and waits. The last to come makes the call.

use std::mem::take;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::task::lock;

/// A group that is so late has probably come to the end of its round, and is left behind.
/// After a slow call it gets half as long as that took, since it would need a call of its own.
const LEAST_PATIENCE: Duration = Duration::from_millis(2);

/// Gathers questions `Q` from several threads, and gives each its answer `A`.
pub struct Gathering<Q, A> {
    state: Mutex<State<Q, A>>,
    changed: Condvar,
}

struct State<Q, A> {
    waiting: Vec<(Q, Sender<A>)>,
    /// The threads that were about at the end of the last call.
    expected: usize,
    patience: Duration,
    is_calling: bool,
    /// The number of calls that have begun.
    calls: u64,
}

impl<Q, A> Gathering<Q, A> {
    pub fn new() -> Self {
        let state = State {
            waiting: Vec::new(),
            expected: 1,
            patience: LEAST_PATIENCE,
            is_calling: false,
            calls: 0,
        };
        Self { state: state.into(), changed: Condvar::new() }
    }

    /// The answer to `question`, from this thread's or another's call of `answer_all`.
    pub fn ask(&self, question: Q, answer_all: impl FnOnce(Vec<Q>) -> Vec<A>) -> Option<A> {
        let ((sender, answer), mut state) = (channel(), lock(&self.state));
        state.waiting.push((question, sender));
        let (own_call, mut is_late) = (state.calls, false);
        while state.calls == own_call {
            if !state.is_calling && (is_late || state.waiting.len() >= state.expected) {
                let (questions, senders): (_, Vec<_>) =
                    take(&mut state.waiting).into_iter().unzip();
                (state.is_calling, state.calls) = (true, own_call + 1);
                drop(state);
                let (began, answers) = (Instant::now(), answer_all(questions));
                state = lock(&self.state);
                state.patience = LEAST_PATIENCE.max(began.elapsed() / 2);
                (state.is_calling, state.expected) = (false, senders.len() + state.waiting.len());
                senders.iter().zip(answers).for_each(|(to, answer)| drop(to.send(answer)));
                self.changed.notify_all();
                break;
            } else {
                let (was_calling, patience) = (state.is_calling, state.patience);
                let woken = self.changed.wait_timeout(state, patience);
                let (guard, time) = woken.unwrap_or_else(PoisonError::into_inner);
                (state, is_late) = (guard, time.timed_out() && !was_calling);
            }
        }
        drop(state);
        answer.recv().ok()
    }
}
