//! Multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017) as a state machine, so that each
//! lane can start its next transition while the others carry on (Dance et al. 2025).
//!
//! A subtree's leaves are counted in binary. Bit `k` of the count says whether a finished piece of
//! 2ᵏ points waits for its sibling, so each carry of the counter is a join and a U-turn check.

use super::refine::{Arrivals, Course, Integrator, Refiner};
use super::span::Span;
use super::{Particle, Point, System, Transition, Wall, copy_lanes, weigh};
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::refinement as policy;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::target::Fault;

struct Leapfrog;

impl Integrator for Leapfrog {
    fn step(
        &mut self,
        system: &mut System<'_>,
        tip: &mut Particle,
        lanes: Mask,
        size: &Lanes,
        _: impl FnOnce(&Point),
    ) -> Result<Lanes, Fault> {
        tip.step(system, lanes, size, &Lanes::splat(0.5))
    }
}

/// One lane's progress.
#[derive(Clone, Copy, Default)]
struct Tree {
    depth: u32,
    /// The leaves of the growing subtree so far.
    leaves: u32,
    /// The weight of the trajectory without the growing subtree.
    weight: f64,
    subtree_weight: f64,
    candidate_energy: f64,
    accept_sum: f64,
    plain_accept_sum: f64,
    /// The leaves of the whole trajectory so far.
    reached: f64,
    /// The energy at the tip, and at the other end.
    end_energies: [f64; 2],
    /// The leapfrog steps between the trajectory's points, and between the growing subtree's.
    length: u64,
    subtree_length: u64,
}

/// The trajectories of a group. It holds nothing of worth between transitions.
pub(in crate::kernel) struct Trees {
    /// Complete in a lane once [`Self::step`] has returned that lane.
    pub transition: Transition,
    /// Whether a step that is too large for its place is made in smaller ones.
    pub refines: bool,
    pub(super) refiner: Refiner,
    busy: Mask,
    trees: [Tree; LANES],
    signed_size: Lanes,
    initial_energy: Lanes,
    tip: Particle,
    far_end: Point,
    /// The growing subtree's sample.
    candidate: Point,
    /// The trajectory without the growing subtree; its last point is the one next to that.
    trunk: Span,
    /// The largest finished piece that ends at the tip.
    newest: Span,
    /// The momentum of a leaf that waits for its sibling.
    waiting_leaf: Vec<Lanes>,
    /// The waiting pieces of 2, 4, 8, … points.
    waiting: Vec<Span>,
}

impl Trees {
    pub fn new(shape: Shape) -> Self {
        Self {
            transition: Transition::default(),
            refines: false,
            refiner: Refiner::new(0.0),
            busy: Mask::NONE,
            trees: Default::default(),
            signed_size: Lanes::ZERO,
            initial_energy: Lanes::ZERO,
            tip: Particle::new(shape),
            far_end: Point::zeros(shape),
            candidate: Point::zeros(shape),
            trunk: Span::new(shape),
            newest: Span::new(shape),
            waiting_leaf: shape.zeros(),
            waiting: Vec::new(),
        }
    }

    /// The lanes in the middle of a transition.
    pub fn busy(&self) -> Mask {
        self.busy
    }

    /// The wall that ended the last transition in `lane`, if one did.
    pub fn wall(&self, lane: usize) -> Option<&Wall> {
        self.tip.wall(lane)
    }

    /// The Hamiltonian with which the last transition in `lane` began.
    pub fn initial_energy(&self, lane: usize) -> f64 {
        self.initial_energy[lane]
    }

    /// Begins a transition from `point` in `lanes`.
    pub fn begin(
        &mut self,
        simd: SimdLevel,
        lanes: Mask,
        point: &Point,
        step_size: &Lanes,
        streams: &mut [Stream; LANES],
    ) {
        if lanes.is_empty() {
            return;
        }
        self.tip.launch(simd, lanes, point, streams, &mut self.initial_energy);
        self.far_end.take(simd, lanes, point);
        self.trunk.reset(simd, lanes, &self.tip.momentum);
        for lane in lanes.iter() {
            let end_energies = [self.initial_energy[lane]; 2];
            self.trees[lane] = Tree { weight: 1.0, end_energies, ..Tree::default() };
            // The momentum is symmetric, so the first doubling may always go forward.
            self.signed_size[lane] = step_size[lane];
            self.transition.step_size[lane] = step_size[lane];
            self.transition.steps[lane] = 0.0;
            self.transition.energy[lane] = self.initial_energy[lane];
        }
        self.busy |= lanes;
    }

    /// One leapfrog step in each busy lane. Returns the lanes whose new draw is now in `point`.
    pub fn step(
        &mut self,
        system: &mut System<'_>,
        max_depth: &[u32; LANES],
        point: &mut Point,
        streams: &mut [Stream; LANES],
    ) -> Result<Mask, Fault> {
        let simd = system.simd;
        let Arrivals { lanes: arrived, one_way, energy } = self.leap(system, max_depth)?;
        self.busy.iter().for_each(|lane| self.transition.steps[lane] += 1.0);
        if arrived.is_empty() {
            return Ok(arrived);
        }
        let (weight, unsound) = weigh(simd, &self.initial_energy, &energy);
        let divergent = arrived & unsound & !one_way;
        let (mut chosen, mut cut) = (Mask::NONE, one_way | divergent);
        for lane in arrived.iter() {
            let tree = &mut self.trees[lane];
            let halvings = if self.refines { self.refiner.halvings(lane) } else { 0 };
            tree.reached += 1.0;
            tree.end_energies[0] = energy[lane];
            // Like a U-turn, too great a length voids a subtree and ends a trajectory.
            tree.length += 1 << halvings;
            tree.subtree_length += u64::from(tree.leaves > 0) << halvings;
            if tree.subtree_length >= policy::most_steps(max_depth[lane]) {
                cut.set(lane, true);
            }
            let accept = if one_way.contains(lane) { 0.0 } else { weight[lane].min(1.0) };
            tree.accept_sum += accept;
            tree.plain_accept_sum += if halvings == 0 { accept } else { 0.0 };
            tree.subtree_weight += weight[lane];
            let choose = streams[lane].uniform() * tree.subtree_weight < weight[lane];
            chosen.set(lane, choose);
            tree.candidate_energy = if choose { energy[lane] } else { tree.candidate_energy };
        }
        self.candidate.take(simd, chosen, &self.tip.point);

        let (complete, turned) = self.add_leaf(simd, arrived & !cut);
        let ended = self.double(simd, complete, max_depth, point, streams);
        let finished = self.busy & (cut | turned | ended);
        for lane in finished.iter() {
            let (tree, transition) = (&self.trees[lane], &mut self.transition);
            transition.log_density[lane] = point.log_density[lane];
            transition.accept[lane] = tree.accept_sum / tree.reached;
            transition.plain_accept[lane] = tree.plain_accept_sum / tree.reached;
            transition.depth[lane] = tree.depth.into();
            transition.divergent[lane] = divergent.contains(lane).into();
        }
        self.transition.walled = self.tip.walled;
        self.busy &= !finished;
        Ok(finished)
    }

    /// One leapfrog step towards each busy lane's next leaf.
    fn leap(
        &mut self,
        system: &mut System<'_>,
        max_depth: &[u32; LANES],
    ) -> Result<Arrivals, Fault> {
        if !self.refines {
            let energy =
                Leapfrog.step(system, &mut self.tip, self.busy, &self.signed_size, |_| {})?;
            return Ok(Arrivals { lanes: self.busy, one_way: Mask::NONE, energy });
        }
        let course = |lane: usize| Course {
            step_size: self.signed_size[lane],
            steps: 1,
            most_steps: policy::most_steps(max_depth[lane]),
            energy: self.trees[lane].end_energies[0],
        };
        let fresh = self.busy & !self.refiner.underway;
        self.refiner.set_out(system.simd, fresh, &mut self.tip, course);
        self.refiner.step(system, &mut self.tip, &mut Leapfrog)
    }

    /// Adds the tip to the subtrees. Returns the lanes where that completes one, and those where
    /// it shows a U-turn inside.
    fn add_leaf(&mut self, simd: SimdLevel, mut lanes: Mask) -> (Mask, Mask) {
        let growing = lanes;
        let (trees, momentum) = (&self.trees, &self.tip.momentum);
        let of_depth = |level| Mask::from_fn(|lane| trees[lane].depth == level);
        let carries = |level: u32| Mask::from_fn(|lane| trees[lane].leaves >> level & 1 == 1);

        // Half of all joins are of two leaves, which take a third of the memory that spans do.
        let mut complete = lanes & of_depth(0);
        let mut turned = self.newest.pair(simd, lanes & carries(0), &self.waiting_leaf, momentum);
        self.newest.reset(simd, complete, momentum);
        let waits = self.tip.point.shape.mask(lanes & !complete & !carries(0));
        copy_lanes(simd, waits, &mut self.waiting_leaf, momentum);
        lanes &= carries(0) & !turned;

        for level in 1.. {
            complete |= lanes & of_depth(level);
            lanes &= !complete;
            if lanes.is_empty() {
                break;
            }
            if self.waiting.len() < level as usize {
                self.waiting.push(Span::new(self.tip.point.shape));
            }
            let waiting = &mut self.waiting[level as usize - 1];
            waiting.take(simd, lanes & !carries(level), &self.newest);
            turned |= self.newest.join(simd, lanes & carries(level), waiting);
            lanes &= carries(level) & !turned;
        }
        growing.iter().for_each(|lane| self.trees[lane].leaves += 1);
        (complete, turned)
    }

    /// Adds complete subtrees to their trajectories, and returns the lanes that end with that.
    fn double(
        &mut self,
        simd: SimdLevel,
        lanes: Mask,
        max_depth: &[u32; LANES],
        point: &mut Point,
        streams: &mut [Stream; LANES],
    ) -> Mask {
        let mut ended = self.newest.join(simd, lanes, &self.trunk);
        let (mut moved, mut reversed) = (Mask::NONE, Mask::NONE);
        for lane in lanes.iter() {
            let tree = &mut self.trees[lane];
            if streams[lane].uniform() * tree.weight < tree.subtree_weight {
                moved.set(lane, true);
                self.transition.energy[lane] = tree.candidate_energy;
            }
            tree.weight += std::mem::take(&mut tree.subtree_weight);
            (tree.depth, tree.leaves, tree.subtree_length) = (tree.depth + 1, 0, 0);
            if tree.depth >= max_depth[lane] || tree.length >= policy::most_steps(max_depth[lane]) {
                ended.set(lane, true);
            }
            if streams[lane].uniform() < 0.5 {
                reversed.set(lane, true);
                tree.end_energies.reverse();
                self.signed_size[lane] = -self.signed_size[lane];
            }
        }
        point.take(simd, moved, &self.candidate);
        self.trunk.take(simd, lanes & !ended, &self.newest);
        self.trunk.reverse(simd, reversed & !ended, &mut self.tip, &mut self.far_end);
        ended
    }
}
