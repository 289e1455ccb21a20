; ARGA's object rules in the language of HySynth.
; `do` and `apply` join two items here. Programs list any number, and write `always` as an empty filter.

(Start Grid ((run Abstraction Rules I pairs)))

(Abstraction Phrase (nbccg na ccgbr nbccgm ccg ccgbr2 mcccg nbvcg nbhcg lrg sp))
(Rules Phrase (Rule (do Rule Rules)))
(Rule Phrase ((rule Filter Transforms)))
(Filter Phrase (always Test))

(Test Phrase (
  (and Test Test) (or Test Test) (not Test) (neighbor_of Object Object)
  (color_equals (color_of Object) Letter) (color_equals Letter (color_of Object))
  (color_equals (color_of Object) (color_of Object))
  (size_equals (size_of Object) Amount) (size_equals Amount (size_of Object))
  (size_equals (size_of Object) (size_of Object))
  (height_equals (height_of Object) Amount) (height_equals Amount (height_of Object))
  (height_equals (height_of Object) (height_of Object))
  (width_equals (width_of Object) Amount) (width_equals Amount (width_of Object))
  (width_equals (width_of Object) (width_of Object))
  (degree_equals (degree_of Object) Amount) (degree_equals Amount (degree_of Object))
  (degree_equals (degree_of Object) (degree_of Object))
  (column_equals (column_of Object) Place) (column_equals Place (column_of Object))
  (column_equals (column_of Object) (column_of Object))
  (shape_equals (shape_of Object) Form) (shape_equals Form (shape_of Object))
  (shape_equals (shape_of Object) (shape_of Object))))

(Transforms Phrase (Transform (apply Transform Transforms)))
(Transform Phrase (
  noop (update_color Color) (move_node Direction) (move_node_max Direction) (extend_node Direction Overlap)
  (rotate_node Angle) (flip Axis) (mirror (mirror_axis_of Object))
  (add_border Color) (fill_rectangle Color Overlap) (hollow_rectangle Color) (insert Number Point Where)))

(Object Phrase (this other))
(Letter Phrase (O B R G Y X F A C W))
(Color Phrase (Letter (color_of Object)))
(Amount Phrase (min max Number even odd))
(Place Phrase (center even odd Number))
(Form Phrase (square enclosed))
(Direction Phrase (up down left right up_left up_right down_left down_right (direction_of Object)))
(Overlap Phrase (false true))
(Angle Phrase ((number 0) (number 90) (number 180) (number 270)))
(Axis Phrase (vertical horizontal diagonal_left diagonal_right))
(Point Phrase (top bottom left right top_left top_right bottom_left bottom_right (img_pts_of Object)))
(Where Phrase (source target middle))
(Number Phrase ((number Natural)))
(Natural Int ((Constant Int)))
