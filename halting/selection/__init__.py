"""The search for a kernel setting and C that ``run`` and ``train`` share."""
