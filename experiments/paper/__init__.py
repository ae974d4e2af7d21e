"""The figures of Lansdell and Kording (2023), and three more.

Each figure is one script with three parts:

    measure(seed, quick)   simulates, and gives tables of numbers by name
    draw(tables)           gives the picture, from those tables alone
    CLAIMS                 says what is claimed, and which table decides it
"""

PAPER = ("fig1", "fig2", "fig3", "fig4", "fig5", "fig6", "figS1", "figS2")
EXTRA = ("bias_variance", "exact_truth", "adaptive")
ALL = (*PAPER, "figS3", *EXTRA)  # Fig S3 takes 20 minutes, so it is made only by name
