//! What a file holds under one name.

use rustc_hash::FxHashMap;

/// In arrays the last index runs fastest.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Numbers { shape: Vec<usize>, values: Vec<f64> },
    Tuples { shape: Vec<usize>, items: Vec<Vec<Content>> },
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

/// Why a value cannot be used.
#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    /// Indices of the offending element, from 1.
    pub position: Vec<usize>,
    pub expected: String,
    pub found: String,
}

impl Flaw {
    pub fn new(position: &[usize], expected: &str, found: impl Into<String>) -> Self {
        Flaw { position: position.to_vec(), expected: expected.into(), found: found.into() }
    }

    pub fn empty_cell(row: usize) -> Self {
        Flaw::new(&[row], "a number", "an empty cell")
    }
}

impl Content {
    pub fn vector(values: Vec<f64>) -> Self {
        Self::Numbers { shape: vec![values.len()], values }
    }

    pub fn flawed(expected: &str, found: impl Into<String>) -> Self {
        Self::Flawed(Flaw::new(&[], expected, found))
    }

    /// Why this is no array of numbers or tuples.
    pub fn flaw(&self) -> Option<&Flaw> {
        match self {
            Self::Flawed(flaw) => Some(flaw),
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
            (Self::Numbers { shape, values }, Self::Numbers { shape: s, values: v }) => {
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
