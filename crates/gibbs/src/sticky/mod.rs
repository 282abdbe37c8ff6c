//! Finds the values at which an integer would stay long, though its chains seldom take them.
//!
//! The draws cannot tell a label that is nearly certain from an indicator that flips once in
//! thousands of sweeps and then stays for hundreds. So copies of the chains are put at the values
//! that they do not visit ([`trial`]). A label comes straight back; what does not is a suspect, and
//! is tried again and again until its stay is known. The chains themselves are never touched.

mod census;
mod trial;

use mcmc_core::algorithm::Dwell;
use mcmc_core::lanes::{LANES, Lanes, Mask};
use mcmc_core::random::{Purpose, Stream};
use serde::{Deserialize, Serialize};

use census::Census;
pub use trial::Bench;
use trial::{Lengths, Trial};

/// The sweeps after warm-up that show which values the chains visit. No run stops so soon.
const CENSUS: u64 = 32;

/// The screening tries many values at once, briefly, and only picks the suspects.
const SCREENING: Lengths = Lengths { held: 4, watched: 4 };
const MOST_SUSPECTS: usize = 32;

/// A suspect is tried alone. One round in so many sweeps adds a quarter to their cost at most.
const MEASURING: Lengths = Lengths { held: 8, watched: 24 };
const ROUND_SPACING: u64 = 128;

/// A group has measured a stay after so many departures, or a short one after a few.
const DEPARTURES: u64 = 40;
const FEW_DEPARTURES: u64 = 4;
const SHORT_STAY: u64 = 2;

/// One group's search.
#[derive(Clone, Serialize, Deserialize)]
pub struct Probe {
    streams: [Stream; LANES],
    sweeps: u64,
    census: Census,
    suspects: Vec<Suspect>,
    /// The measuring trials so far, which take the suspects in turn.
    turns: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Suspect {
    /// Its position among the integers.
    integer: usize,
    place: usize,
    /// The chains that had the value after the last sweep.
    was_there: [bool; LANES],
    dwell: Dwell,
}

impl Probe {
    pub fn new(seed: u64, first_chain: u64) -> Self {
        let streams = Stream::group(seed, first_chain, Purpose::Probe);
        Self { streams, sweeps: 0, census: Census::default(), suspects: Vec::new(), turns: 0 }
    }

    pub fn dwells(&self) -> Vec<Dwell> {
        self.suspects.iter().map(|suspect| suspect.dwell.clone()).collect()
    }

    /// Takes in a sweep after warm-up, and makes the trials that are due.
    pub fn observe(&mut self, bench: &mut Bench<'_, '_>) {
        let (state, active) = (&bench.chains.state, bench.chains.active);
        self.sweeps += 1;
        self.suspects.iter_mut().for_each(|suspect| suspect.observe(state, active));
        if self.sweeps <= CENSUS {
            self.census.observe(bench.sweep.start.integers(), state, active);
        }
        if self.sweeps == CENSUS {
            self.screen(bench);
            for _ in 0..self.suspects.len().div_ceil(active.count()) {
                self.measure(bench);
            }
        } else if self.sweeps.is_multiple_of(ROUND_SPACING) {
            self.measure(bench);
        }
    }

    fn screen(&mut self, bench: &mut Bench<'_, '_>) {
        let census = std::mem::take(&mut self.census);
        let mut stayed = Vec::new();
        for mut trials in census.rounds(bench.sweep, bench.chains.active, &mut self.streams[0]) {
            bench.run(&mut trials, SCREENING, &mut self.streams);
            stayed.extend(trials.into_iter().filter(|one| one.watched > 0 && !one.has_left));
        }
        // A lone indicator must not be crowded out by thousands of labels.
        let integers = bench.sweep.start.integers();
        stayed.sort_by_key(|one| bench.sweep.parameter_at(integers[one.integer].place).0.len());
        for Trial { integer, value, .. } in stayed {
            let is_same = |known: &Suspect| (known.integer, known.dwell.value) == (integer, value);
            if self.suspects.len() < MOST_SUSPECTS && !self.suspects.iter().any(is_same) {
                let place = integers[integer].place;
                let was_there = bench.chains.state[place].0.map(|x| x == f64::from(value));
                let dwell = Dwell { name: bench.name_of(place), value, ..Dwell::default() };
                self.suspects.push(Suspect { integer, place, was_there, dwell });
            }
        }
    }

    fn measure(&mut self, bench: &mut Bench<'_, '_>) {
        let mut open: Vec<_> = self.suspects.iter_mut().filter(|one| !one.is_measured()).collect();
        if open.is_empty() {
            return;
        }
        let turns = bench.chains.active.iter().zip(self.turns..);
        let chosen: Vec<_> = turns.map(|(lane, turn)| (lane, turn % open.len())).collect();
        self.turns += chosen.len();
        let trial =
            |&(lane, at): &(usize, usize)| Trial::new(lane, open[at].integer, open[at].dwell.value);
        let mut trials: Vec<_> = chosen.iter().map(trial).collect();
        bench.run(&mut trials, MEASURING, &mut self.streams);
        for (trial, (_, at)) in trials.iter().zip(chosen).filter(|pair| pair.0.watched > 0) {
            let dwell = &mut open[at].dwell;
            dwell.trials += 1;
            dwell.chances += trial.chance;
            dwell.watched += trial.watched;
            dwell.departures += u64::from(trial.has_left);
        }
    }
}

impl Suspect {
    fn observe(&mut self, state: &[Lanes], active: Mask) {
        for lane in active.iter() {
            let is_there = state[self.place][lane] == f64::from(self.dwell.value);
            self.dwell.transitions += 1;
            self.dwell.spent += u64::from(is_there);
            self.dwell.visits += u64::from(is_there && !self.was_there[lane]);
            self.was_there[lane] = is_there;
        }
    }

    fn is_measured(&self) -> bool {
        let Dwell { departures, watched, .. } = self.dwell;
        departures >= DEPARTURES
            || (departures >= FEW_DEPARTURES && watched <= SHORT_STAY * departures)
    }
}
