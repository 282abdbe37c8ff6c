//! What a file holds under one name.

use rustc_hash::FxHashMap;

/// In arrays the last index runs fastest.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Numbers {
        shape: Vec<usize>,
        values: Vec<f64>,
    },
    Tuples {
        shape: Vec<usize>,
        items: Vec<Vec<Content>>,
    },
    /// Numbers of which some are missing, which are NaN. The flaw tells of the first.
    Gapped {
        shape: Vec<usize>,
        values: Vec<f64>,
        flaw: Box<Flaw>,
    },
    Words(Box<Words>),
    Flawed(Flaw),
}

/// A column of text, which only an index can use.
#[derive(Clone, Debug)]
pub(crate) struct Words {
    pub labels: Labels,
    /// Whether the file gives the order of the levels, as an R factor does.
    pub is_factor: bool,
    /// What is wrong with it as numbers.
    pub flaw: Flaw,
    /// What is wrong with it even as labels.
    pub gap: Option<Flaw>,
}

impl Words {
    /// The codes of a factor, unless its levels are numbers that could be meant instead.
    pub fn codes(&self) -> Option<Vec<f64>> {
        let codes = || self.labels.codes.iter().map(|&code| (code + 1) as f64).collect();
        (self.is_factor && !self.labels.are_other_numbers()).then(codes)
    }
}

/// Why a value cannot be used.
#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    /// Indices of the offending element, from 1.
    pub position: Vec<usize>,
    pub expected: String,
    pub found: String,
    /// Whether the element is a missing value.
    pub is_gap: bool,
}

impl Flaw {
    pub fn new(position: &[usize], expected: &str, found: impl Into<String>) -> Self {
        let (position, expected) = (position.to_vec(), expected.into());
        Flaw { position, expected, found: found.into(), is_gap: false }
    }

    /// A number that is missing.
    pub fn gap(position: &[usize], found: impl Into<String>) -> Self {
        Flaw { is_gap: true, ..Flaw::new(position, "a number", found) }
    }

    pub fn empty_cell(row: usize) -> Self {
        Flaw::gap(&[row], "an empty cell")
    }
}

impl Content {
    pub fn vector(values: Vec<f64>) -> Self {
        Self::Numbers { shape: vec![values.len()], values }
    }

    pub fn flawed(expected: &str, found: impl Into<String>) -> Self {
        Self::Flawed(Flaw::new(&[], expected, found))
    }

    /// Numbers, with the first that is missing if any is.
    pub fn numbers(shape: Vec<usize>, values: Vec<f64>, gap: Option<Flaw>) -> Self {
        match gap {
            Some(flaw) => Self::Gapped { shape, values, flaw: Box::new(flaw) },
            None => Self::Numbers { shape, values },
        }
    }

    /// The shape and the values of numbers, whether or not some are missing.
    pub fn array(&self) -> Option<(&[usize], &[f64])> {
        match self {
            Self::Numbers { shape, values } | Self::Gapped { shape, values, .. } => {
                Some((shape, values))
            }
            _ => None,
        }
    }

    /// Why this is no array of numbers or tuples.
    pub fn flaw(&self) -> Option<&Flaw> {
        match self {
            Self::Flawed(flaw) => Some(flaw),
            Self::Gapped { flaw, .. } => Some(flaw),
            Self::Words(words) => Some(&words.flaw),
            Self::Numbers { .. } | Self::Tuples { .. } => None,
        }
    }

    /// The labels of a column that has one in every row.
    pub fn labels(&self) -> Option<&Labels> {
        match self {
            Self::Words(words) if words.gap.is_none() => Some(&words.labels),
            _ => None,
        }
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numbers { shape, values }, Self::Numbers { shape: s, values: v })
            | (Self::Gapped { shape, values, .. }, Self::Gapped { shape: s, values: v, .. }) => {
                let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
                shape == s && values.iter().zip(v).all(same)
            }
            (Self::Tuples { shape, items }, Self::Tuples { shape: s, items: i }) => {
                let same = |(a, b): (&Vec<Self>, &Vec<Self>)| {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.agrees_with(b))
                };
                shape == s && items.iter().zip(i).all(same)
            }
            _ => self.labels().is_some() && self.labels() == other.labels(),
        }
    }
}

/// A sequence of texts, each distinct one kept once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Labels {
    numbers: FxHashMap<Box<str>, usize>,
    /// For each text, its place among the levels.
    pub codes: Vec<usize>,
}

impl Labels {
    /// The place of a level, which is added if it is new.
    pub fn level(&mut self, text: &str) -> usize {
        self.find(text).unwrap_or_else(|| {
            self.numbers.insert(text.into(), self.numbers.len());
            self.numbers.len() - 1
        })
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        self.numbers.get(text).copied()
    }

    pub fn push(&mut self, text: &str) {
        let code = self.level(text);
        self.codes.push(code);
    }

    pub fn append(&mut self, later: &Self) {
        let codes: Vec<usize> = later.levels().into_iter().map(|text| self.level(text)).collect();
        self.codes.extend(later.codes.iter().map(|&code| codes[code]));
    }

    /// Whether the levels are numbers, and not 1, 2, 3 and so on.
    pub fn are_other_numbers(&self) -> bool {
        let levels = self.levels();
        levels.iter().all(|level| level.parse::<f64>().is_ok())
            && levels.iter().zip(1..).any(|(level, code)| level.parse() != Ok(f64::from(code)))
    }

    /// The distinct texts, in the order in which they were added.
    pub fn levels(&self) -> Vec<&str> {
        let mut levels = vec![""; self.numbers.len()];
        self.numbers.iter().for_each(|(text, &code)| levels[code] = text);
        levels
    }
}

impl<S: AsRef<str>> FromIterator<S> for Labels {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut labels = Self::default();
        texts.into_iter().for_each(|text| labels.push(text.as_ref()));
        labels
    }
}
