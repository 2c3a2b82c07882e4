"""Times bayesrun beside hand-written peers. See docs/performance.md."""
