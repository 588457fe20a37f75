load_from:
  - python_module:
      module_name: lead_pipeline.definitions
      location_name: lead_pipeline
