"""Pages and exports. They display stored results and fit no model."""
