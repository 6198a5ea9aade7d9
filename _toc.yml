format: jb-book
root: notebooks/index
parts:
  - caption: Findings
    chapters:
      - file: notebooks/claims
      - file: notebooks/what_to_use
      - file: notebooks/your_images
      - file: notebooks/near_duplicates
      - file: book/readings
      - file: notebooks/dnt_readings
  - caption: "DNT: networks with textures"
    chapters:
      - { file: notebooks/dnt_fig1_architecture, title: "Fig. 1: architecture" }
      - { file: notebooks/dnt_fig2_lbp_and_erasing, title: "Fig. 2: LBP and erasing" }
      - { file: notebooks/dnt_fig3_samples_people_and_skin, title: "Fig. 3: faces, hands, skin" }
      - { file: notebooks/dnt_fig4_samples_food_and_nature, title: "Fig. 4: food and nature" }
      - { file: notebooks/dnt_table1_nine_patches, title: "Table 1: nine patches" }
      - { file: notebooks/dnt_table2_sixteen_patches, title: "Table 2: sixteen patches" }
      - { file: notebooks/dnt_table3_full_model, title: "Table 3: the full model" }
      - { file: notebooks/dnt_fig5_confusion, title: "Fig. 5: confusion" }
      - { file: notebooks/dnt_fig6_learning_curves, title: "Fig. 6: accuracy by epoch" }
      - { file: notebooks/dnt_table4_ablation, title: "Table 4: ablation" }
      - { file: notebooks/dnt_checks, title: "Checks on its numbers" }
  - caption: "KRB: 27 shape numbers"
    chapters:
      - { file: notebooks/krb_fig1_bow_pipeline, title: "Fig. 1: bag-of-words" }
      - { file: notebooks/krb_fig2_krb_pipeline, title: "Fig. 2: KRB" }
      - { file: notebooks/krb_fig3_shape_features, title: "Fig. 3: shape features" }
      - { file: notebooks/krb_fig4_visual_words, title: "Fig. 4: visual words" }
      - { file: notebooks/krb_fig5_bow_algorithm, title: "Fig. 5: training bag-of-words" }
      - { file: notebooks/krb_fig6_krb_algorithm, title: "Fig. 6: training KRB" }
      - { file: notebooks/krb_fig7_classification, title: "Fig. 7: classifying" }
      - { file: notebooks/krb_fig8_accuracy, title: "Fig. 8: accuracy" }
      - { file: notebooks/krb_fig9_time_and_storage, title: "Fig. 9: time and storage" }
      - { file: notebooks/krb_fig10_voting_threshold, title: "Fig. 10: voting threshold" }
      - { file: notebooks/krb_fig11_dictionary_size, title: "Fig. 11: dictionary size" }
      - { file: notebooks/krb_bins, title: "The number of bins" }
  - caption: Method
    chapters:
      - file: notebooks/recipe
      - file: notebooks/speed
      - file: notebooks/status
  - caption: Manual
    chapters:
      - file: book/getting-started
      - file: book/data
      - file: book/own-images
      - file: book/batch
      - file: book/commands
      - file: book/python
      - file: book/records
      - file: book/limits
      - file: book/extending
