# `lafs demo`: 569 biopsies with 30 measurements each (Wolberg, Street and Mangasarian, 1995).
name: demo
data: sklearn:breast_cancer
target: target
k: [3, 5, 10]
