//! A value for each node, stored densely but only for the parts of the graph that a pass visits.

use std::ops::{Index, IndexMut, Range};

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

    /// The nodes of the last page that has been written, among the pages before node `end`.
    #[inline]
    pub fn last_page_before(&self, end: NodeId) -> Option<Range<NodeId>> {
        let pages = &self.pages[..self.pages.len().min((end as usize).div_ceil(PAGE))];
        let start = pages.iter().rposition(Option::is_some)? * PAGE;
        Some(start as NodeId..end.min((start + PAGE) as NodeId))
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
