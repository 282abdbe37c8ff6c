//! Tells a mode from the other places where a climb comes to rest.
//!
//! A vanishing gradient proves nothing, since it also vanishes towards a bound, on a ridge and on
//! the way to infinity. So the top is pushed aside and climbed again: only a mode draws it back.

use super::surface::{End, Surface, is_level, on_line};
use crate::Result;

/// Where the way between two ends is looked at for a valley.
const BETWEEN: [f64; 8] = [0.02, 0.1, 0.25, 0.4, 0.55, 0.7, 0.9, 0.98];
/// A valley must be this deep, since a climb along a kink or a bend stops short of its floor.
const VALLEY: f64 = 1e-3;
/// The factors by which the top is pushed away from the origin, and towards it.
const PUSHES: [f64; 3] = [2.0, 1.1, 0.9];
/// A push that leads higher is followed, so many times.
const MOST_FOLLOWED: usize = 3;
/// Values that differ by this share, or by this much if they are small, are not the same.
const LOOSE: f64 = 0.01;
/// A parameter that answers to its coordinates this much less than at the origin is on a bound.
const PINNED: f64 = 1e-3;
/// The slope by a coordinate at which the density is still rising.
const STEEP: f64 = 0.1;
/// With a slope this large, a scale may have shrunk to the rounding of what it scales. Its own slope
/// is then noise.
const SHEER: f64 = 1e9;
/// A coordinate that is this large, where the density is still steep, is on its way to infinity.
const ENDLESS: f64 = 1e30;

/// A scale that moves less than this when its coordinate gains 1 has collapsed...
const NARROW: f64 = 0.01;
/// ...and is tried again at each of these coordinates.
const OPENINGS: [f64; 8] = [-3.0, -2.0, -1.0, 0.0, 1.0, 2.5, 4.0, 7.0];

/// What a climb has come to. Scalars are named.
pub enum Nature {
    /// A lower mode, which has not been pushed.
    Unexamined,
    /// A mode, perhaps one of many along a ridge.
    Finite { on_bound: Vec<String>, loose: Vec<String>, is_confirmed: bool },
    /// The density approaches its supremum as these go to infinity.
    Receding(Vec<String>),
    /// It has no supremum.
    Unbounded { collapsed: Vec<String>, infinite: Vec<String> },
    /// The trials ran out.
    Unfinished,
}

/// The ends of the climbs that no valley parts, from the highest down.
pub struct Summit {
    pub ends: Vec<End>,
    pub nature: Nature,
    /// How many of the user's starts led there.
    pub starts: usize,
}

impl Summit {
    pub fn height(&self) -> f64 {
        self.ends[0].site.density
    }

    pub fn position(&self) -> &[f64] {
        &self.ends[0].site.position
    }

    pub fn is_finite(&self) -> bool {
        matches!(self.nature, Nature::Finite { .. } | Nature::Unexamined)
    }
}

/// Sorts the ends into summits, from the highest down. The highest finite one is examined.
pub fn survey(surface: &mut Surface<'_>, ends: Vec<End>) -> Result<Vec<Summit>> {
    let mut summits = sort(surface, ends)?;
    let is_funnel = |one: &&Summit| matches!(one.nature, Nature::Unbounded { .. });
    if let Some(funnel) = summits.iter().find(is_funnel)
        && !summits.iter().any(Summit::is_finite)
    {
        let ends = climb_outside(surface, funnel.position())?;
        let mut found = sort(surface, ends)?;
        found.retain(|one| match &one.nature {
            Nature::Finite { is_confirmed, .. } => *is_confirmed,
            _ => false,
        });
        found.iter_mut().for_each(|summit| summit.starts = 0);
        summits.extend(found);
    }
    Ok(summits)
}

/// Looks for a local mode that the starts slid past on their way into the `neck` of a funnel. The
/// collapsed scales are held open until the rest has found its place.
fn climb_outside(surface: &mut Surface<'_>, neck: &[f64]) -> Result<Vec<End>> {
    let (values, mut held) = (surface.parameters(neck)?, Vec::new());
    for at in (0..neck.len()).filter(|&at| neck[at] < 0.0) {
        let mut moved = neck.to_vec();
        moved[at] += 1.0;
        if surface.parameters(&moved)?.iter().zip(&values).all(|(a, b)| (a - b).abs() < NARROW) {
            held.push(at);
        }
    }
    if held.is_empty() {
        return Ok(Vec::new());
    }
    let opened = OPENINGS.map(|opening| {
        let mut point = neck.to_vec();
        held.iter().for_each(|&at| point[at] = opening);
        point
    });
    let cap = surface.limit_work_near(neck)?;
    surface.held = held;
    let placed = surface.climb(&opened, cap)?.into_iter().flatten();
    surface.held.clear();
    let placed: Vec<_> = placed.map(|end| end.site.position).collect();
    Ok(surface.climb(&placed, cap)?.into_iter().flatten().collect())
}

fn sort(surface: &mut Surface<'_>, mut ends: Vec<End>) -> Result<Vec<Summit>> {
    ends.sort_by(|a, b| b.site.density.total_cmp(&a.site.density));
    let mut summits: Vec<Summit> = Vec::new();
    'ends: for end in ends {
        surface.limit_work_near(&end.site.position)?;
        for summit in &mut summits {
            if are_joined(surface, &summit.ends[0], &end)? {
                summit.ends.push(end);
                summit.starts += 1;
                continue 'ends;
            }
        }
        let mut summit = Summit { nature: Nature::Unexamined, ends: vec![end], starts: 1 };
        summit.nature = unless_at_rest(surface, &summit.ends[0])?.unwrap_or(Nature::Unexamined);
        summits.push(summit);
    }
    let has_funnel = summits.iter().any(|one| matches!(one.nature, Nature::Unbounded { .. }));
    for summit in summits.iter_mut().filter(|summit| summit.is_finite()) {
        summit.nature = match examine(surface, &mut summit.ends)? {
            // Climbs stall all along a funnel's neck.
            Nature::Finite { is_confirmed: false, .. } if has_funnel => Nature::Unfinished,
            nature => nature,
        };
        if summit.is_finite() {
            break;
        }
    }
    Ok(summits)
}

fn are_joined(surface: &mut Surface<'_>, one: &End, other: &End) -> Result<bool> {
    let floor = one.site.density.min(other.site.density) - VALLEY;
    let heights = surface.along(&one.site.position, &other.site.position, &BETWEEN)?;
    Ok(heights.iter().all(|&height| is_level(height, floor)))
}

fn differ(one: f64, other: f64) -> bool {
    (one - other).abs() > LOOSE * one.abs().min(other.abs()).max(1.0)
}

/// Why an end is no mode, if the density is still rising there.
fn unless_at_rest(surface: &mut Surface<'_>, end: &End) -> Result<Option<Nature>> {
    let (position, slopes) = (&end.site.position, &end.site.gradient);
    let is_sheer = slopes.iter().any(|slope| slope.abs() > SHEER);
    let steep: Vec<bool> = slopes.iter().map(|slope| is_sheer || slope.abs() > STEEP).collect();
    if steep.contains(&true) {
        let pinned = pinned(surface, position, &steep)?;
        let values = surface.parameters(position)?;
        let infinite: Vec<bool> = values.iter().map(|value| value.abs() > ENDLESS).collect();
        let collapsed = pinned.iter().zip(&infinite).map(|(&pinned, &far)| pinned && !far);
        let collapsed = surface.names(&collapsed.collect::<Vec<_>>());
        let infinite = surface.names(&infinite);
        if !collapsed.is_empty() || !infinite.is_empty() {
            return Ok(Some(Nature::Unbounded { collapsed, infinite }));
        }
    }
    Ok((!end.has_settled).then_some(Nature::Unfinished))
}

/// Which scalars of the parameters have all but ceased to answer to the `moved` coordinates.
fn pinned(surface: &mut Surface<'_>, position: &[f64], moved: &[bool]) -> Result<Vec<bool>> {
    // Irregular, so that the moves of a simplex's coordinates do not cancel.
    let step = |at: usize| 0.5 + (at as f64 * 0.618_033_988_749_895).fract() / 2.0;
    let mut response = |from: Vec<f64>| -> Result<Vec<f64>> {
        let shifted = from.iter().zip(moved).enumerate();
        let to: Vec<f64> =
            shifted.map(|(at, (x, &moves))| if moves { x + step(at) } else { *x }).collect();
        let (before, after) = (surface.parameters(&from)?, surface.parameters(&to)?);
        Ok(before.iter().zip(after).map(|(a, b)| (a - b).abs()).collect())
    };
    let centred = position.iter().zip(moved).map(|(&x, &moves)| if moves { 0.0 } else { x });
    let (here, centre) = (response(position.to_vec())?, response(centred.collect())?);
    Ok(here.iter().zip(centre).map(|(here, centre)| *here < PINNED * centre).collect())
}

/// Pushes the first of a summit's `ends`, and moves it if that leads higher.
fn examine(surface: &mut Surface<'_>, ends: &mut [End]) -> Result<Nature> {
    let mut pushed = push(surface, &ends[0])?;
    for _ in 0..MOST_FOLLOWED {
        let height = |end: &End| end.site.density;
        let best = pushed.iter_mut().flatten().max_by(|a, b| height(a).total_cmp(&height(b)));
        let Some(best) = best.filter(|best| !is_level(height(&ends[0]), height(best))) else {
            break;
        };
        // One that has left for another summit says nothing of this one.
        if !are_joined(surface, &ends[0], best)? {
            break;
        }
        std::mem::swap(&mut ends[0], best);
        if let Some(nature) = unless_at_rest(surface, &ends[0])? {
            return Ok(nature);
        }
        pushed = push(surface, &ends[0])?;
    }
    let (top, position) = (&ends[0], &ends[0].site.position);
    let is_peer = |end: &End| {
        is_level(end.site.density, top.site.density) && is_level(top.site.density, end.site.density)
    };
    let mut peers: Vec<&End> = ends[1..].iter().filter(|end| is_peer(end)).collect();
    for end in pushed.iter().flatten().filter(|end| is_peer(end)) {
        // A short push stays on a ridge even if that bends.
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= 0.25 * a.abs().max(1.0);
        if position.iter().zip(&end.site.position).all(is_near) || are_joined(surface, top, end)? {
            peers.push(end);
        }
    }
    let values = surface.parameters(position)?;
    let (mut free, mut loose) = (vec![false; position.len()], vec![false; values.len()]);
    for peer in &peers {
        mark_differences(&mut free, position, &peer.site.position);
        mark_differences(&mut loose, &values, &surface.parameters(&peer.site.position)?);
    }
    for (end, factor) in pushed.iter().zip(PUSHES).filter(|&(_, factor)| factor > 1.0) {
        let Some(end) = end.as_ref().filter(|end| is_peer(end)) else { continue };
        let receding = receding(surface, top, end, factor)?;
        if receding.contains(&true) {
            return Ok(Nature::Receding(surface.names(&receding)));
        }
    }
    let pinned = pinned(surface, position, &free)?;
    let on_bound: Vec<bool> =
        pinned.iter().zip(&loose).map(|(&pinned, &loose)| pinned && !loose).collect();
    let (on_bound, loose) = (surface.names(&on_bound), surface.names(&loose));
    Ok(Nature::Finite { on_bound, loose, is_confirmed: !peers.is_empty() })
}

/// Which scalars are on their way to infinity, given an equally high `end` of a push by `factor`.
fn receding(surface: &mut Surface<'_>, top: &End, end: &End, factor: f64) -> Result<Vec<bool>> {
    let (from, to) = (&top.site.position, &end.site.position);
    let (values, pushed) = (surface.parameters(from)?, surface.parameters(to)?);
    // Further out it stays level, and as far on the other side of the origin it does not.
    let opposite = -2.0 / (factor - 1.0);
    let heights = surface.along(from, to, &[2.0, opposite])?;
    let is_high = |height: f64| is_level(height, top.site.density - VALLEY);
    let mut marks = vec![false; values.len()];
    if is_high(heights[0]) && !is_high(heights[1]) {
        mark_differences(&mut marks, &values, &pushed);
    }
    if !marks.contains(&true) {
        return Ok(marks);
    }
    // The fall may be that of another parameter, which leaves a bound. A climb then moves only that.
    let opposite = on_line(from, to, opposite);
    let cap = surface.limit_work_near(from)?;
    if let [Some(back)] = &surface.climb(std::slice::from_ref(&opposite), cap)?[..] {
        let (before, after) =
            (surface.parameters(&opposite)?, surface.parameters(&back.site.position)?);
        marks
            .iter_mut()
            .zip(before.iter().zip(after))
            .for_each(|(mark, (&a, b))| *mark &= differ(a, b));
    }
    Ok(marks)
}

/// The ends of climbs from each of the [`PUSHES`], and from one that also moves what is zero.
fn push(surface: &mut Surface<'_>, top: &End) -> Result<Vec<Option<End>>> {
    let position = &top.site.position;
    let mut points = Vec::from(PUSHES.map(|factor| position.iter().map(|x| factor * x).collect()));
    points.push(position.iter().map(|x| x + 0.1_f64.copysign(*x)).collect());
    let cap = surface.limit_work_near(position)?;
    surface.climb(&points, cap)
}

fn mark_differences(marks: &mut [bool], one: &[f64], other: &[f64]) {
    marks.iter_mut().zip(one.iter().zip(other)).for_each(|(mark, (&a, &b))| *mark |= differ(a, b));
}
