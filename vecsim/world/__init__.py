"""The SimPy model: nodes, the life of a task, queues, links, mobility and energy."""
