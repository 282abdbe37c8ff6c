//! Chooses an update for each unknown, and gathers independent updates into steps.

use mcmc_core::target::Variable;
use mcmc_graph::{Expr, Graph, Tape, ancestors, compress_squares, optimise};
use rustc_hash::FxHashMap;

use crate::joint::{Domain, Joint, Unknown};
use crate::start::Start;
use crate::steps::{
    Alternatives, EdgeTerm, Enumeration, GammaConditional, GammaDraws, Hierarchy, Local, Member,
    NormalBlock, NutsStep, Quadratic, RandomWalk, RealBlock, Site, SliceSearch, Step, Tallied,
    WishartDraw,
};
use crate::structure::{
    Cone, Intervals, Network, Rewrite, Share, Tallies, Term, flatten, parameters_with_steps,
    plateaus, separate, split_cases, total,
};
use crate::{Method, Sweep, TooLarge, Update};

/// An integer with so few values is always enumerated.
const FEW_VALUES: f64 = 16.0;
/// One with up to so many is, if that takes no more than so many operands for its whole parameter.
const MANY_VALUES: f64 = 512.0;
const ENUMERATION_WORK: f64 = 4e6;

/// A shape that follows more integers counts them, and no count leaves its least value while its
/// chance is at an edge. A term in it would only tie them all together.
const CHOOSING_INTEGERS: usize = 4;

/// The longest linear predictor that is multiplied out for a normal block.
const WIDEST_PREDICTOR: usize = 140;
/// A parameter that is too densely tied for one normal block is cut into blocks of this size.
const DENSE_BLOCK: usize = 64;

impl Joint {
    /// Finds an update for each unknown. The graph of `log_density` must be the current one.
    pub fn compile(&self, log_density: Expr, method: Method) -> Result<Sweep, TooLarge> {
        compile(self, log_density, method, Need::AnySweep)?.ok_or(TooLarge)
    }
}

/// What a sweep must have to be worth finishing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    AnySweep,
    /// An exact draw with a tiny shape.
    TinyShape,
    /// That, or exact draws of all the reals.
    ExactOrTinyShape,
}

pub fn compile(
    joint: &Joint,
    written: Expr,
    method: Method,
    need: Need,
) -> Result<Option<Sweep>, TooLarge> {
    let mut intervals = Intervals::new(&joint.unknowns);
    // An unknown in another's bound is thereby limited itself.
    let moving = joint.unknowns.iter().filter(|unknown| unknown.has_moving_bound());
    let barriers = Expr::sum(moving.map(|unknown| unknown.domain.barrier(&unknown.values())));
    let (constant, terms) = mcmc_graph::terms(written + barriers);
    let compressed =
        compress_squares(&terms).into_iter().map(|(weight, term)| (weight.into(), term));
    let log_density = Expr::offset_dot(constant.into(), compressed);
    let simplified = Rewrite::default().apply(log_density, &mut intervals, |_| true);
    let mut terms = flatten([(1.0, simplified)]);
    let log_density = total(terms.iter().copied());

    let (integers, reals): (Vec<&Unknown>, _) =
        joint.unknowns.iter().partition(|one| one.is_integer());
    let network = Network::new(split_cases(&terms, &joint.unknowns, &mut intervals));
    let updates = vec![Vec::new(); joint.names.len()];
    let mut planner = Planner {
        joint,
        written,
        method,
        intervals,
        network,
        plateaus: FxHashMap::default(),
        sliced_edges: Vec::new(),
        edges_of_integers: Vec::new(),
        steps: Vec::new(),
        updates,
    };
    let Some(has_tiny_shape) = planner.plan_reals(&reals, need)? else { return Ok(None) };
    let first_integer_step = planner.steps.len();
    terms.append(&mut planner.edges_of_integers);
    planner.network = Network::new(if integers.is_empty() { Vec::new() } else { terms.clone() });
    let tallies =
        integers.first().and_then(|_| Tallies::find(joint, &terms, &mut planner.intervals));
    let (own_terms, closing) = planner.plan_integers(&integers, tallies)?;
    let mut weighed: Vec<usize> = closing.iter().flat_map(|(_, cone)| cone.terms.clone()).collect();
    weighed.sort_unstable();
    let others =
        terms.iter().enumerate().filter(|(place, _)| weighed.binary_search(place).is_err());
    let other_terms = optimise(total(others.map(|(_, &term)| term)), &[]);

    let places = joint
        .unknowns
        .iter()
        .flat_map(|one| one.places.clone().map(|place| (place, one.is_integer())));
    // The only element of a simplex cannot move, and moments on a plateau say nothing of a region.
    let places = places.filter(|(place, _)| !planner.plateaus.contains_key(place));
    let watched = places.filter(|&(place, _)| {
        let range = planner.intervals.of(Expr::input(place));
        range.low < range.high && closing.binary_search_by_key(&place, |pair| pair.0).is_err()
    });
    let watched = watched.collect();

    let variables = joint.unknowns.chunk_by(|a, b| a.parameter == b.parameter).map(|members| {
        let size = members.iter().map(|unknown| unknown.places.len()).sum();
        let shape = if size == 1 { Vec::new() } else { vec![size] };
        let variable = Variable::array(&joint.names[members[0].parameter], shape);
        Variable { integer: members[0].is_integer(), ..variable }
    });
    let sweep = Sweep {
        method,
        dim: joint.dim(),
        start: Start::new(joint, log_density, own_terms, &mut planner.intervals),
        parameters: variables.zip(planner.updates).collect(),
        steps: planner.steps,
        first_integer_step,
        ends_in_enumeration: !closing.is_empty(),
        has_tiny_shape,
        watched,
        other_terms: Tape::compile(&[other_terms]),
    };
    if Graph::is_full() { Err(TooLarge) } else { Ok(Some(sweep)) }
}

struct Planner<'a> {
    joint: &'a Joint,
    /// The log density before it was flattened.
    written: Expr,
    method: Method,
    intervals: Intervals,
    network: Network,
    /// See [`plateaus`].
    plateaus: FxHashMap<usize, f64>,
    /// Each with the parameter whose edge it is.
    sliced_edges: Vec<(usize, EdgeTerm)>,
    /// The edge terms that integers must heed.
    edges_of_integers: Vec<Term>,
    steps: Vec<Box<dyn Step>>,
    updates: Vec<Vec<Update>>,
}

type Block<'a> = Vec<&'a Unknown>;
type Gammas<'a> = Vec<(&'a Unknown, Cone, GammaConditional)>;
/// The places and cones of integers that are enumerated in one step.
type Colour = Vec<(usize, Cone)>;

impl<'a> Planner<'a> {
    fn note(&mut self, unknowns: &[&Unknown], update: Update) {
        for unknown in unknowns {
            let updates = &mut self.updates[unknown.parameter];
            if !updates.contains(&update) {
                updates.push(update);
            }
        }
    }

    fn cone(&mut self, unknowns: &[&Unknown]) -> Result<Cone, TooLarge> {
        self.network.cone(&unknowns.iter().flat_map(|unknown| unknown.values()).collect::<Vec<_>>())
    }

    fn is_exact(&self) -> bool {
        matches!(self.method, Method::Gibbs | Method::GibbsAndNuts)
    }

    /// Returns the sum of each integer's terms, and the integers that close the sweep.
    fn plan_integers(
        &mut self,
        integers: &[&'a Unknown],
        mut tallies: Option<Tallies>,
    ) -> Result<(Vec<Expr>, Colour), TooLarge> {
        let (mut enumerated, mut rest, mut own_terms) = (Vec::new(), Vec::new(), Vec::new());
        let mut tallied = Vec::new();
        for members in integers.chunk_by(|a, b| a.parameter == b.parameter) {
            for &unknown in members {
                if let Some(tallies) = &mut tallies
                    && let Some(share) = tallies.share(unknown)?
                {
                    own_terms.push(share.own_terms);
                    tallied.push(self.plan_share(unknown, members.len(), share, tallies));
                    continue;
                }
                let cone = self.cone(&[unknown])?;
                own_terms.push(total(self.network.terms_of(&cone)));
                if self.enumerates(unknown, cone.size * members.len()) {
                    enumerated.push((unknown.places.start, cone));
                } else {
                    rest.push((unknown, cone));
                }
            }
        }
        if let Some(tallies) = tallies.filter(|_| !tallied.is_empty()) {
            self.steps.push(Box::new(Tallied::new(&tallies.sums, tallied)));
        }
        self.plan_local(rest, Update::DiscreteSlice);
        let mut groups = self.network.colour(enumerated, |(_, cone)| cone);
        for group in &groups {
            let alternatives = group.iter().map(|(place, cone)| {
                Alternatives::new(*place, &self.network, cone, &mut self.intervals)
            });
            self.steps.push(Box::new(Enumeration::new(&alternatives.collect::<Vec<_>>())));
        }
        Ok((own_terms, groups.pop().unwrap_or_default()))
    }

    /// Whether an integer is enumerated, given the operands that one value of all its like takes.
    fn enumerates(&mut self, integer: &Unknown, size: usize) -> bool {
        let range = self.intervals.of(integer.values()[0]);
        let count = range.high - range.low + 1.0;
        let is_cheap = count <= MANY_VALUES && count * size as f64 <= ENUMERATION_WORK;
        let enumerates = self.is_exact() && (count <= FEW_VALUES || is_cheap);
        if enumerates {
            self.note(&[integer], Update::Enumeration);
        }
        enumerates
    }

    /// The step of an integer, one of so many `alike`, that adds to running totals.
    fn plan_share(
        &mut self,
        integer: &Unknown,
        alike: usize,
        Share { parts, cone, .. }: Share,
        Tallies { network, intervals, .. }: &mut Tallies,
    ) -> Member {
        if self.enumerates(integer, cone.size * alike) {
            let alternatives = Alternatives::new(integer.places.start, network, &cone, intervals);
            return Member::new(Box::new(Enumeration::new(&[alternatives])), parts);
        }
        self.note_local(integer, Update::DiscreteSlice);
        let site = Site::new(integer, network, cone, intervals);
        Member::new(self.local_step(&[site], 0, network), parts)
    }

    /// Returns whether an exact draw has a tiny shape, or `None` if the `need` is not met.
    fn plan_reals(&mut self, reals: &[&'a Unknown], need: Need) -> Result<Option<bool>, TooLarge> {
        let (mut normals, mut gammas, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        let parameters = reals.chunk_by(|a, b| a.parameter == b.parameter);
        let (unbounded, bounded): (Vec<_>, Vec<_>) =
            parameters.partition(|members| members.iter().all(|one| one.is_unbounded()));
        let is_exact = self.is_exact();
        if is_exact {
            self.plateaus = plateaus(self.joint, self.written);
        } else {
            rest.extend(reals);
        }
        for members in bounded.into_iter().filter(|_| is_exact) {
            self.find_gammas(members, &mut gammas, &mut rest)?;
        }
        let has_tiny_shape = gammas.iter().any(|(.., one)| one.has_tiny_shape());
        let is_lost = |rest: &Block<'_>| match need {
            Need::AnySweep => false,
            Need::TinyShape => !has_tiny_shape,
            Need::ExactOrTinyShape => !has_tiny_shape && !rest.is_empty(),
        };
        if is_lost(&rest) {
            return Ok(None);
        }
        let edged = Vec::from_iter(self.sliced_edges.iter().map(|&(parameter, _)| parameter));
        let gammas = self.heed_edges(gammas, &mut rest)?;
        gammas.iter().for_each(|(unknown, _, one)| self.note(&[*unknown], one.update()));
        for members in unbounded.into_iter().filter(|_| is_exact) {
            if !is_lost(&rest) {
                self.find_normal_blocks(members, &mut normals, &mut rest)?;
            }
        }
        if is_lost(&rest) {
            return Ok(None);
        }
        self.merge_normal_blocks(normals)?;
        for group in self.network.colour(gammas, |(_, cone, _)| cone) {
            self.steps
                .push(Box::new(GammaDraws::new(group.into_iter().map(|one| one.2).collect())));
        }
        // A bound may depend on an earlier unknown.
        rest.sort_by_key(|unknown| unknown.places.start);
        let has_nuts = self.method == Method::GibbsAndNuts;
        let level = rest.iter().filter(|one| self.plateaus.contains_key(&one.places.start));
        let mut level: Vec<usize> = level.map(|one| one.parameter).chain(edged).collect();
        level.dedup();
        let stepped = match has_nuts && !rest.is_empty() {
            true => [&parameters_with_steps(self.joint, self.written)[..], &level].concat(),
            false => Vec::new(),
        };
        let (smooth, sliced): (Block<'a>, _) =
            rest.into_iter().partition(|one| has_nuts && !stepped.contains(&one.parameter));
        let cones = sliced.into_iter().map(|unknown| Ok((unknown, self.cone(&[unknown])?)));
        let sites = cones.collect::<Result<_, _>>()?;
        self.plan_local(sites, Update::Slice);
        if has_nuts {
            // A trajectory would take the end of a plateau or an edge for a point like any other.
            let movable = reals.iter().copied().filter(|one| !level.contains(&one.parameter));
            self.plan_nuts(&movable.collect::<Vec<_>>(), &smooth)?;
        }
        Ok(Some(has_tiny_shape))
    }

    fn plan_nuts(&mut self, reals: &[&Unknown], rest: &[&Unknown]) -> Result<(), TooLarge> {
        self.note(rest, Update::Nuts);
        let cone = self.cone(rest)?;
        let Self { joint, written, network, intervals, .. } = self;
        let plain =
            (!rest.is_empty()).then(|| RealBlock::new(rest, network, &cone, intervals, |_| ()).0);
        let hierarchy = Hierarchy::find(joint, *written, [reals, rest], network, intervals);
        if plain.is_some() || hierarchy.is_some() {
            self.steps.push(Box::new(NutsStep { plain, hierarchy }));
        }
        Ok(())
    }

    fn find_gammas(
        &mut self,
        members: &[&'a Unknown],
        found: &mut Gammas<'a>,
        rest: &mut Block<'a>,
    ) -> Result<(), TooLarge> {
        for &unknown in members {
            if GammaConditional::suits(unknown) {
                let cone = self.cone(&[unknown])?;
                let parts = separate(&self.network, &cone, &mut self.intervals, 1);
                let name = &self.joint.names[unknown.parameter];
                if let Some(conditional) = GammaConditional::recognise(name, unknown, &parts) {
                    found.push((unknown, cone, conditional));
                    continue;
                }
                let edge = EdgeTerm::of_sliced(unknown, &parts, &mut self.intervals);
                self.sliced_edges.extend(edge.map(|edge| (unknown.parameter, edge)));
            } else if let Domain::PositiveDefinite(size) = unknown.domain {
                let cone = self.cone(&[unknown])?;
                let parts = separate(&self.network, &cone, &mut self.intervals, 1);
                if let Some(step) = WishartDraw::recognise(self.joint, unknown, size, &parts) {
                    self.note(&[unknown], Update::Wishart);
                    self.steps.push(Box::new(step));
                    continue;
                }
            }
            rest.push(unknown);
        }
        Ok(())
    }

    /// Adds each [`EdgeTerm`] to the network. An unknown in the shape of
    /// another's term loses its exact draw.
    fn heed_edges(
        &mut self,
        mut gammas: Gammas<'a>,
        rest: &mut Block<'a>,
    ) -> Result<Gammas<'a>, TooLarge> {
        let (mut terms, mut owners) = (Vec::new(), Vec::new());
        let mut edges = Vec::from_iter(self.sliced_edges.drain(..).map(|(_, edge)| (None, edge)));
        for (owner, (.., conditional)) in gammas.iter_mut().enumerate() {
            let own = conditional.edge_terms(&mut self.intervals);
            edges.extend(own.into_iter().map(|edge| (Some(owner), edge)));
        }
        for (owner, edge) in edges {
            let term = Term { weight: 1.0, guard: Expr::ONE, body: edge.term };
            let places = ancestors(&[edge.shape]).into_iter().filter_map(Expr::as_input);
            let (integers, reals): (Vec<usize>, _) =
                places.partition(|&place| self.joint.unknown_at(place).is_integer());
            if (1..=CHOOSING_INTEGERS).contains(&integers.len()) {
                self.edges_of_integers.push(term);
            }
            if owner.is_none() || !reals.is_empty() {
                terms.push(term);
                owners.push(owner);
            }
        }
        if terms.is_empty() {
            return Ok(gammas);
        }
        let first;
        (self.network, first) = self.network.with(terms.into_iter());
        let mut exact = Vec::new();
        for (owner, (unknown, _, conditional)) in gammas.into_iter().enumerate() {
            let cone = self.cone(&[unknown])?;
            if cone.terms.iter().all(|&term| term < first || owners[term - first] == Some(owner)) {
                exact.push((unknown, cone, conditional));
            } else {
                rest.push(unknown);
            }
        }
        Ok(exact)
    }

    /// The exact step for these unknowns, if they are jointly normal and it is affordable.
    fn normal_block(&mut self, members: &[&Unknown]) -> Result<Option<NormalBlock>, TooLarge> {
        let (cone, joint) = (self.cone(members)?, self.joint);
        let parts = separate(&self.network, &cone, &mut self.intervals, WIDEST_PREDICTOR);
        let places: Vec<usize> = members.iter().map(|unknown| unknown.places.start).collect();
        let name = |place| {
            let member = members[places.partition_point(|&known| known < place)];
            &joint.names[member.parameter][..]
        };
        let quadratic = Quadratic::recognise(&places, &parts);
        Ok(quadratic.and_then(|quadratic| NormalBlock::new(quadratic, joint.dim(), name)))
    }

    /// Tries the members as one block, then as dense blocks, then one at a time.
    fn find_normal_blocks(
        &mut self,
        members: &[&'a Unknown],
        found: &mut Vec<(Block<'a>, NormalBlock)>,
        rest: &mut Block<'a>,
    ) -> Result<(), TooLarge> {
        if let Some(step) = self.normal_block(members)? {
            found.push((members.to_vec(), step));
            return Ok(());
        }
        // Where the ends are not normal even alone, a search of the others is seldom repaid.
        let mut ends = [&members[..1], &members[members.len() - 1..]].into_iter();
        let mut is_promising = false;
        while let Some(end) = ends.next().filter(|_| members.len() > 1 && !is_promising) {
            is_promising = self.normal_block(end)?.is_some();
        }
        if !is_promising {
            rest.extend(members);
            return Ok(());
        }
        let size = if members.len() > DENSE_BLOCK { DENSE_BLOCK } else { 1 };
        members.chunks(size).try_for_each(|part| self.find_normal_blocks(part, found, rest))
    }

    /// Joins blocks where they are jointly normal too, which removes their correlation from the
    /// chain: all of them if possible, and otherwise those of each half.
    fn merge_normal_blocks(
        &mut self,
        mut blocks: Vec<(Block<'a>, NormalBlock)>,
    ) -> Result<(), TooLarge> {
        if blocks.len() > 1 {
            let all: Block<'a> = blocks.iter().flat_map(|(members, _)| members).copied().collect();
            let Some(step) = self.normal_block(&all)? else {
                let later = blocks.split_off(blocks.len() / 2);
                return self
                    .merge_normal_blocks(blocks)
                    .and_then(|()| self.merge_normal_blocks(later));
            };
            blocks = vec![(all, step)];
        }
        for (members, step) in blocks {
            self.note(&members, Update::Normal(members.len()));
            self.steps.push(Box::new(step));
        }
        Ok(())
    }

    fn plan_local(&mut self, unknowns: Vec<(&'a Unknown, Cone)>, slice: Update) {
        let mut sites = Vec::new();
        for (unknown, cone) in unknowns {
            self.note_local(unknown, slice);
            let site = Site::new(unknown, &self.network, cone, &mut self.intervals);
            sites.push(site.with_plateau(self.plateaus.get(&unknown.places.start).copied()));
        }
        for group in self.network.colour(sites, |site| &site.cone) {
            for direction in 0..group.iter().map(Site::directions).max().unwrap_or(0) {
                self.steps.push(self.local_step(&group, direction, &self.network));
            }
        }
    }

    fn note_local(&mut self, unknown: &Unknown, slice: Update) {
        let walks = self.method == Method::Metropolis;
        self.note(&[unknown], if walks { Update::Metropolis } else { slice });
    }

    fn local_step(&self, sites: &[Site<'_>], direction: usize, network: &Network) -> Box<dyn Step> {
        if self.method == Method::Metropolis {
            Box::new(Local::<RandomWalk>::new(sites, direction, network))
        } else {
            Box::new(Local::<SliceSearch>::new(sites, direction, network))
        }
    }
}
