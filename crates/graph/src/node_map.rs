//! A value for each node, stored densely but only for the parts of the graph that a pass visits.

use std::ops::{Index, IndexMut};

use crate::graph::NodeId;

const PAGE: usize = 256;

/// A map from every node to a value, which starts as the same `blank` for all.
pub(crate) struct NodeMap<T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
    blank: T,
}

impl<T: Copy> NodeMap<T> {
    pub fn new(blank: T) -> Self {
        Self { pages: Vec::new(), blank }
    }

    /// Visits the nodes before `end` that are not blank, the newest first. A visit may fill older ones.
    #[inline]
    pub fn sweep_back(&mut self, end: NodeId, mut visit: impl FnMut(&mut Self, NodeId))
    where
        T: PartialEq,
    {
        for page in (0..self.pages.len()).rev() {
            if self.pages[page].is_some() {
                for id in ((page * PAGE) as NodeId..end.min(((page + 1) * PAGE) as NodeId)).rev() {
                    if self[id] != self.blank {
                        visit(self, id);
                    }
                }
            }
        }
    }

    #[cold]
    fn add_page(&mut self, page: usize) {
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, || None);
        }
        self.pages[page] = Some(Box::new([self.blank; PAGE]));
    }
}

impl<T> Index<NodeId> for NodeMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: NodeId) -> &T {
        match self.pages.get(id as usize / PAGE) {
            Some(Some(page)) => &page[id as usize % PAGE],
            _ => &self.blank,
        }
    }
}

impl<T: Copy> IndexMut<NodeId> for NodeMap<T> {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        let page = id as usize / PAGE;
        if !matches!(self.pages.get(page), Some(Some(_))) {
            self.add_page(page);
        }
        &mut self.pages[page].as_mut().expect("the page was just added")[id as usize % PAGE]
    }
}
